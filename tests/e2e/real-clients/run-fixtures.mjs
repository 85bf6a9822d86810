// What the real agents work on in a run, and how a test reads what they left.

import { randomUUID } from "node:crypto";

import { z } from "zod";

import { startMcpServer } from "../harness/integrations.mjs";
import { REPLY_TOKENS } from "./run-agents.mjs";

export const TICKET = "WID-7";
export const TICKET_TEXT = `Greet with ${randomUUID()}`;

/** The start of a JSON event of either agent. */
export const RAW_EVENT = /^\{"|"type":\s*"(system|assistant|user|result|(thread|turn|item)\.\w+)"/m;

/** Its test passes only once `npm ci` has linked `shout`, and an agent has written greeting.txt. */
const PACKAGE = {
  name: "widgets",
  scripts: { test: "node check.js" },
  dependencies: { shout: "file:shout" },
};
const NODE_PROJECT = {
  ".gitignore": "node_modules/\n",
  ".npmrc": "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n",
  "package.json": JSON.stringify(PACKAGE),
  "package-lock.json": JSON.stringify({
    name: PACKAGE.name,
    lockfileVersion: 3,
    packages: {
      "": { name: PACKAGE.name, dependencies: PACKAGE.dependencies },
      "node_modules/shout": { resolved: "shout", link: true },
      shout: { version: "1.0.0" },
    },
  }),
  "shout/package.json": JSON.stringify({ name: "shout", version: "1.0.0" }),
  "shout/index.js": "module.exports = (text) => text.toUpperCase();\n",
  "check.js": 'console.log(require("shout")(require("fs").readFileSync("greeting.txt", "utf8")));\n',
};

export async function addNodeRepository(gitea, owner, name) {
  const url = await gitea.addRepository(owner, name);
  const files = Object.entries(NODE_PROJECT).map(([path, text]) => {
    return { operation: "create", path, content: btoa(text) };
  });
  const route = `/repos/${owner.username}/${name}/contents`;
  await gitea.api(owner, "POST", route, { files, message: "Add the project" });
  return url;
}

/** An `[[integration]]` that knows one ticket. */
export async function startTracker(t) {
  const url = await startMcpServer(t, {
    get_ticket: {
      inputSchema: z.object({ id: z.literal(TICKET) }),
      annotations: { readOnlyHint: true },
      handler: () => ({ content: [{ type: "text", text: TICKET_TEXT }] }),
    },
  });
  return { name: "tracker", url };
}

/** What a run must report after so many replies, at `prices` for a million tokens. */
export function usageOf(replies, { input, cached = input, output }) {
  const microsOfReply =
    REPLY_TOKENS.input * input + REPLY_TOKENS.cached * cached + REPLY_TOKENS.output * output;
  return {
    costUsdAccrued: Math.round(replies * microsOfReply) / 1e6,
    tokensInputTotal: replies * (REPLY_TOKENS.input + REPLY_TOKENS.cached),
    tokensOutputTotal: replies * REPLY_TOKENS.output,
  };
}

export function reportedUsage({ costUsdAccrued, tokensInputTotal, tokensOutputTotal }) {
  return { costUsdAccrued, tokensInputTotal, tokensOutputTotal };
}

/** The log of a step, as the open page of its run has it. */
export function logOf(page, stepId) {
  return page.locator(`[aria-label="The log of ${stepId}"]`).textContent();
}
