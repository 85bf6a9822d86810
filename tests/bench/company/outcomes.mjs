// Calls that may be refused or may fail, and a count of how they ended.

import assert from "node:assert/strict";

import { lastMessage, outputOf, send, toolCall } from "../harness/calls.mjs";
import { figure } from "../harness/report.mjs";
import { reasonOf, report } from "./figures.mjs";

/** Postern said that it did not do what was asked. */
export class Refusal extends Error {}

const REFUSING_STATUSES = [401, 403, 429, 503];
const UNKNOWN_OUTCOME = /may still have taken effect|OUTCOME_UNKNOWN/;

function errorOf(words) {
  return UNKNOWN_OUTCOME.test(words) ? new Error(words) : new Refusal(words);
}

/** A tool's result. Throws a `Refusal`, or another error if the call's fate is not known. */
export async function call({ url, token, agent }, name, args) {
  const { status, body } = await send(url, token, toolCall(name, args), agent);
  if (REFUSING_STATUSES.includes(status)) throw new Refusal(`HTTP ${status}: ${body}`);
  if (status !== 200) throw new Error(`HTTP ${status}: ${body}`);
  const { result, error } = lastMessage(body);
  if (error) throw new Error(error.message);
  if (result.isError) throw errorOf(result.content[0].text);
  return result;
}

/** The entry of one execution through `execute_tools`. Throws as `call` does. */
export async function execute(caller, tool, args) {
  const result = await call(caller, "execute_tools", { executions: [{ tool, args }] });
  // If the result was too large, a notice follows the JSON on a line of its own.
  const [json] = result.content[0].text.split("\n");
  const [entry] = JSON.parse(json).results;
  if (entry.error) throw errorOf([entry.error, entry.message].join(" "));
  return entry;
}

/** Executes a tool that returns its `text`, and checks that it did. */
export async function executeEcho(caller, tool, args) {
  const { result } = await execute(caller, tool, args);
  assert.equal(result, args.text);
}

/** The JSON that a meta-tool returns. Throws as `call` does. */
export async function ask(caller, name, args) {
  return outputOf(await call(caller, name, args));
}

export class Outcomes {
  /** The milliseconds that each success took. */
  times = [];
  /** The reason for each refusal, and for each failure. */
  refusals = [];
  failures = [];

  get count() {
    return this.times.length + this.refusals.length + this.failures.length;
  }

  get allSucceeded() {
    return this.count > 0 && this.times.length === this.count;
  }

  /** Runs `attempt`, and notes how it ended. It never throws. */
  async note(attempt) {
    const began = performance.now();
    try {
      await attempt();
      this.times.push(performance.now() - began);
    } catch (error) {
      const reasons = error instanceof Refusal ? this.refusals : this.failures;
      reasons.push(reasonOf(error));
    }
  }

  toString() {
    const refused = counted(this.refusals, "refused");
    const failed = counted(this.failures, "failed");
    return `${figure(this.times.length)} succeeded, ${refused}, ${failed}`;
  }
}

/** Such as `3 refused ("Too many requests.")`, with the first reason. */
export function counted(reasons, word) {
  const example = reasons.length > 0 ? ` ("${reasons[0]}")` : "";
  return `${figure(reasons.length)} ${word}${example}`;
}

export function reportOutcomes(what, outcomes) {
  report({ what, aim: "none refused or failed", measured: `${outcomes}`, met: outcomes.allSucceeded });
}
