// Postern at a company's sizes, with rules and recorded reads: one table of aims and figures.
//
// Each file in company/parts exports its scenarios by title. Each scenario runs in a process of its
// own, so one that fails or hangs leaves nothing behind that could disturb the next.

import { fork } from "node:child_process";
import { once } from "node:events";
import path from "node:path";

import { defer } from "../../e2e/harness/lifetime.mjs";
import { options } from "../harness/options.mjs";
import { figure, paragraph, progress, table } from "../harness/report.mjs";
import { RULES } from "../harness/rules.mjs";

const RUNNER = path.join(import.meta.dirname, "../company/run-scenario.mjs");
const SCENARIO_MINUTES = 12;

export default async function company(t) {
  const rows = [];
  for (const part of options.parts) {
    const { default: scenarios } = await import(`../company/parts/${part}.mjs`);
    for (const title of Object.keys(scenarios)) {
      const began = Date.now();
      progress(`${part}: ${title}`);
      const figures = await runScenario(t, part, title);
      rows.push(...figures.map((one) => toRow(part, one)));
      progress(`${part}: that took ${figure((Date.now() - began) / 1000)} s`);
    }
  }
  paragraph(`Postern has ${RULES} rules and records reads. It is on PostgreSQL unless a row says SQLite.`);
  if (options.scale < 1) paragraph(`BENCH_SCALE is ${options.scale}, and the aims are meant for 1.`);
  table("At a company's sizes", rows, "---");
}

/** The figures that a scenario reported, and one more if it failed. */
async function runScenario(t, part, title) {
  const child = fork(RUNNER, [part, title]);
  const closed = once(child, "close");
  defer(t, () => {
    child.kill();
    return closed;
  });

  const figures = [];
  let failure;
  child.on("message", (message) => {
    if (message.figure) figures.push(message.figure);
    else failure ??= message.failure;
  });
  const timer = setTimeout(() => {
    failure ??= `it did not end within ${SCENARIO_MINUTES} minutes`;
    child.kill();
  }, SCENARIO_MINUTES * 60_000);
  const [code, signal] = await closed;
  clearTimeout(timer);

  if (code !== 0) failure ??= `its process ended with ${code ?? signal}`;
  if (failure) figures.push({ what: title, measured: `failed: ${failure}`, met: false });
  return figures;
}

function toRow(part, { what, aim = "", measured, met }) {
  const verdict = met ? "yes" : "**no**";
  return {
    Part: part,
    What: what,
    Aim: aim,
    Measured: measured.replaceAll("|", "\\|"),
    Met: met === undefined ? "" : verdict,
  };
}
