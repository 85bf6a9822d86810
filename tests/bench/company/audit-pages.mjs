// The views of the audit log and of the Usage page that are timed, and what each must show.

import assert from "node:assert/strict";

import { callsOn } from "./audit-log.mjs";
import { COMMON, DAY_MS, DAYS, RARE } from "./audit-rows.mjs";
import { Refusal } from "./outcomes.mjs";

const daysAgo = (days) => new Date(Date.now() - days * DAY_MS).toISOString().slice(0, 10);

const NOBODY = "nobody@bench.test";
const NOTHING = "no-such-thing";

/** For each filter that takes a text: a value that matches much, one little and one nothing. */
const TEXTS = {
  actor: [COMMON.actor, RARE.actor, NOBODY],
  action: [COMMON.action, RARE.action, NOTHING],
  integration: [COMMON.integration, RARE.integration, NOTHING],
  app: [COMMON.app, RARE.app, NOTHING],
};

export function auditView(query, isEmpty = false) {
  const check = (html) => {
    const hasRows = html.includes('<td class="who">');
    assert.ok(hasRows !== isEmpty, isEmpty ? "It shows rows, though none match." : "It shows no rows.");
  };
  return { path: `/admin/audit${query && "?"}${query}`, check };
}

function usageView(query, isRight) {
  const check = (html) => assert.ok(isRight(callsOn(html)), `It counts ${callsOn(html)} calls.`);
  return { path: `/admin/usage?${query}`, check };
}

/** Three views for each filter, made by `view(query, isEmpty)`. */
function threeEach(filters, view) {
  return Object.entries(filters).flatMap(([name, [much, little, nothing]]) => [
    view(`${name}=${much}`, false),
    view(`${name}=${little}`, false),
    view(`${name}=${nothing}`, true),
  ]);
}

export function auditViews() {
  const filters = {
    ...TEXTS,
    q: [COMMON.app, RARE.target, NOTHING],
    since: [daysAgo(DAYS), daysAgo(1), daysAgo(-2)],
    until: [daysAgo(1), daysAgo(DAYS - 1), daysAgo(DAYS + 2)],
  };
  const choices = ["read=true", "read=false", "outcome=done", "outcome=refused", "outcome=failed"];
  return [auditView(""), ...threeEach(filters, auditView), ...choices.map((query) => auditView(query))];
}

export function usageViews(rows) {
  // All but 2% of the rows are calls. The first day of a period may have only just begun.
  const coversPeriod = (days) => (calls) => calls >= 0.95 * rows * Math.min(1, (days - 1) / DAYS);
  const periods = [7, 14, 90].map((days) => usageView(`days=${days}`, coversPeriod(days)));
  const groups = ["tool", "person", "app"].map((by) => usageView(`days=90&by=${by}`, coversPeriod(90)));
  const filtered = (query, isEmpty) => usageView(`days=90&${query}`, (calls) => isEmpty === (calls === 0));
  return [...periods, ...groups, ...threeEach(TEXTS, filtered)];
}

/** Reads a view as `admin`, and throws unless it shows what it must. */
export async function readView(admin, { path, check }, signal) {
  const { status, html } = await admin.read(path, signal);
  if (status === 429 || status === 503) throw new Refusal(`It answered ${status}.`);
  assert.ok(status === 200, `It answered ${status}.`);
  check(html);
}
