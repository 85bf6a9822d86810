// How a scenario sends its figures to the table.

import { figure, progress } from "../harness/report.mjs";

const REASON_CHARACTERS = 160;

export const megabytes = (value) => `${figure(value, 1)} MB`;
export const millis = (value) => `${figure(value, value < 100 ? 2 : 0)} ms`;

/** One row. A figure that only informs has neither `aim` nor `met`. */
export function report({ what, aim, measured, met }) {
  progress(`  ${what}: ${measured}`);
  process.send({ figure: { what, aim, measured, met } });
}

export function reportMemory(what, value, limit) {
  report({ what, aim: `under ${limit} MB`, measured: megabytes(value), met: value < limit });
}

export function reportFailure(error) {
  process.send({ failure: reasonOf(error) });
}

/** An error's words, short enough for a cell of the table. */
export function reasonOf(error) {
  const words = error.cause?.message ? `${error.message}: ${error.cause.message}` : error.message;
  return words.slice(0, REASON_CHARACTERS).replace(/\s+/g, " ").trim();
}
