// The parts of a run's page.

import { press } from "./portal.mjs";
import { NO_BURST_LIMIT } from "./runs.mjs";

/** Settings under which a test may launch whatever it likes, and poll as often as it likes. */
export const UNLIMITED = {
  ...NO_BURST_LIMIT,
  "http.requestsPerMinute": 0,
  "mcp.maxConcurrentRuns": 100,
  "mcp.templateRunsEnabled": true,
};

/** Waits until the page gives the run this status. It never reloads the page. */
export function showsStatus(page, status) {
  return page.locator("h1 + .tag", { hasText: status }).waitFor();
}

/** Opens a run's page, and waits until it gives the run this status. */
export async function openRun(page, runId, status) {
  await page.goto(`/runs/${runId}`);
  await showsStatus(page, status);
}

/** What the page says beside a word such as "Cost" or "Branch". */
export const fact = (page, name) => page.locator(`dt:text-is('${name}') + dd`);

export const stepOf = (page, id) => page.locator(`.steps > li:has(strong:text-is('${id}'))`);
export const logOf = (page, id) => stepOf(page, id).locator(".log");
export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const listedFiles = (page) => page.locator(".files code").allInnerTexts();

/** The part of the diff that belongs to one file. */
export const diffOf = (page, file) => page.locator(`details.file:has(summary bdi:text-is('${file}'))`);

/** Presses "Approve", "Request changes" or "Reject", with a reason. */
export async function answer(page, choice, reason = "") {
  await page.getByLabel("Reason").fill(reason);
  await press(page, choice);
  if (choice === "Reject") await press(page, "Yes, reject it");
}
