import { chromium } from "playwright-core";

import { defer, PATIENCE_MS } from "./lifetime.mjs";
import { onPath } from "./program.mjs";

/** It resolves no name but `localhost` and `loopbackHosts`. */
export async function startBrowser(t, { loopbackHosts = [] } = {}) {
  const mapped = loopbackHosts.map((host) => `MAP ${host} 127.0.0.1, `).join("");
  const browser = await chromium.launch({
    executablePath: onPath("chromium"),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--no-proxy-server",
      // Nothing that a page or the browser asks for may leave the machine.
      `--host-resolver-rules=${mapped}MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost`,
    ],
  });
  defer(t, () => browser.close());
  return browser;
}

/** A page with no cookies. `options` are those of Playwright's `newPage`. */
export async function openPage(t, browser, options) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(PATIENCE_MS);
  defer(t, () => page.close());
  return page;
}

/** Fills in the gateway's sign-in page. */
export async function signInWithPassword(page, { email, password }) {
  await page.locator("input[name=email]").fill(email);
  await page.locator("input[name=password]").fill(password);
  await page.getByRole("button", { name: "Sign in", exact: true }).click();
}

/** Answers the gateway's consent page. */
export async function consent(page, { write = false, decision = "allow" } = {}) {
  if (write) await page.locator("input[name=write]").check();
  await page.locator(`button[name=decision][value=${decision}]`).click();
}

/** What a person with a password does between an authorization URL and the client's callback. */
export function approveAs(page, user, choices) {
  return async (authorizationUrl) => {
    await page.goto(authorizationUrl);
    await signInWithPassword(page, user);
    await consent(page, choices);
  };
}

/** Goes from the inbox to the run of `ticket` and answers it, on a page that is signed in. */
export async function answerInInbox(page, inboxUrl, ticket, button = "Approve") {
  await page.goto(inboxUrl);
  const question = page.locator("section", { hasText: `${ticket}: ` });
  await question.getByRole("link", { name: "Review and answer" }).click();
  await page.getByRole("button", { name: button }).click();
  if (button === "Reject") await page.getByRole("button", { name: "Yes, reject it" }).click();
  await page.getByRole("status").waitFor();
}
