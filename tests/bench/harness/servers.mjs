// Starts the programs that are measured.

import { mkdirSync } from "node:fs";
import path from "node:path";

import { freePort } from "../../e2e/harness/lifetime.mjs";
import { required, start } from "../../e2e/harness/program.mjs";

const BENCH_DIR = path.dirname(import.meta.dirname);
const LOG_DIR = path.join(BENCH_DIR, "logs");

/** Starts a server, and waits until `url` gives any answer at all. */
export async function serve(t, name, command, env, url) {
  mkdirSync(LOG_DIR, { recursive: true });
  const log = path.join(LOG_DIR, `${name}.log`);
  // Straight to a file, since reading a pipe would take CPU from the server. `exec` keeps the pid.
  const args = ["-c", 'exec "$@" >>"$0" 2>&1', log, ...command];
  const program = start(t, "sh", args, { env, cwd: BENCH_DIR });
  await program.until(`${name} to listen`, async () => {
    const response = await fetch(url).catch(() => undefined);
    await response?.body?.cancel();
    return response;
  });
  return program;
}

async function onFreePort(t, name, commandFor, env) {
  const port = await freePort();
  const mcpUrl = `http://127.0.0.1:${port}/mcp`;
  const { pid } = await serve(t, name, commandFor(port), { ...env, PORT: port }, mcpUrl);
  return { pid, mcpUrl };
}

export function startUpstream(t, script = "upstream.mjs") {
  return onFreePort(t, "upstream", () => [process.execPath, script]);
}

/** Each takes the Postern whose tokens, tables and upstream it is to use. */
export const START = {
  postern: async (t, postern) => postern,
  typescript: (t, postern) =>
    onFreePort(t, "typescript", () => [process.execPath, "typescript/server.mjs"], {
      ...postern.rivalEnv,
      NODE_ENV: "production",
    }),
  fastmcp: (t, postern) =>
    onFreePort(t, "fastmcp", () => [".venv/bin/python", "python/server.py"], {
      ...postern.rivalEnv,
      FASTMCP_CHECK_FOR_UPDATES: "off",
    }),
  floor: (t) => onFreePort(t, "floor", (port) => [required("FLOOR_BIN"), `127.0.0.1:${port}`]),
};
