// The catalog's entry for `upstreams/resident.mjs`, and a way to call it.

import path from "node:path";

import { execute } from "./client.mjs";
import { resultOf } from "./integrations.mjs";
import { SUITE_DIR } from "./program.mjs";

export const RESIDENT = [process.execPath, path.join(SUITE_DIR, "upstreams/resident.mjs")];
/** The server is not itself an npm package, so a sandbox must be told where its imports are. */
export const PACKAGES = path.join(SUITE_DIR, "node_modules");

export function sandboxedResident(name, keys) {
  return { name, command: RESIDENT, sandbox: "bubblewrap", mounts: [PACKAGES], ...keys };
}

/** The answer of one of its tools, which must succeed. */
export async function ask(client, tool, text) {
  return resultOf(await execute(client, tool, { text }));
}
