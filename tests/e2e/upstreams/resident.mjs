// An MCP server over stdio that tells what its process can reach, and which process it is.
// With GATE_PORT it stays connected to that gate, so that a test sees it start and end.

import { execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import net from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const { GATE_PORT, ACCOUNT_KEY = "" } = process.env;
const HOG_BYTES = 600 * 2 ** 20;
const processId = randomUUID();

function visitGate(name) {
  const socket = net.connect(GATE_PORT, "127.0.0.1").on("error", () => {});
  socket.write(`${name}\n`);
  return socket;
}

/** Each takes one text, and answers with a JSON object. */
const TOOLS = {
  identify: () => ({ processId, keyDigest: createHash("sha256").update(ACCOUNT_KEY).digest("hex") }),
  read: (file) =>
    readFile(file, "utf8").then(
      (text) => ({ text }),
      ({ code }) => ({ code }),
    ),
  async get(url) {
    const throughProxy = ["--noproxy", ""];
    const statusOnly = ["--silent", "--output", "/dev/null", "--write-out", "%{http_code}"];
    const { stdout } = await promisify(execFile)("curl", [...throughProxy, ...statusOnly, url]);
    return { status: Number(stdout) };
  },
  async eat() {
    const eaten = Buffer.alloc(HOG_BYTES, 1);
    await sleep(20_000);
    return { bytes: eaten.length };
  },
  async hold() {
    await once(visitGate("held"), "data");
    return { processId };
  },
  blurt() {
    console.error(`My key is ${ACCOUNT_KEY}.`);
    return { said: `My key is ${ACCOUNT_KEY}.` };
  },
  crash() {
    console.error(`I give up on ${ACCOUNT_KEY}.`);
    process.exit(1);
  },
};

if (GATE_PORT) visitGate(processId).unref();

serveStdio(() => {
  const server = new McpServer({ name: "resident", version: "1.0.0" });
  const definition = {
    inputSchema: z.object({ text: z.string().optional() }),
    annotations: { readOnlyHint: true },
  };
  for (const [name, handler] of Object.entries(TOOLS)) {
    server.registerTool(name, definition, async ({ text }) => ({
      content: [{ type: "text", text: JSON.stringify(await handler(text)) }],
    }));
  }
  return server;
});
