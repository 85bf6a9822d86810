// A second MCP server, for all that `echo` cannot show. Like a server on an official SDK, it gives
// each client a session, and holds that session's event stream open.
//
//   /mcp                          the tools below
//   /generated/<service>/<count>  that many generated tools, which are only listed
//   /counts                       how many calls are stuck, and how many writes have come

import { randomUUID } from "node:crypto";
import http from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

import { generateTools, largeText } from "./samples.mjs";

const counts = { stuck: 0, writes: 0 };
const largeResults = new Map();

const textResult = (text) => JSON.stringify({ content: [{ type: "text", text }] });

/** Each `run` gives its result as JSON, so that a large one is encoded only once. */
const TOOLS = {
  large: {
    description: "Returns a list of about `bytes` bytes.",
    run({ bytes }) {
      if (!largeResults.has(bytes)) largeResults.set(bytes, Buffer.from(textResult(largeText(bytes))));
      return largeResults.get(bytes);
    },
  },
  hang: {
    description: "Never answers.",
    run(args, request, response) {
      counts.stuck += 1;
      response.on("close", () => (counts.stuck -= 1));
      return new Promise(() => {});
    },
  },
  write: {
    description: "Counts a write, and returns its text after `delayMs`.",
    writes: true,
    async run({ text, delayMs }) {
      counts.writes += 1;
      if (delayMs) await sleep(delayMs);
      return textResult(text);
    },
  },
  key_owner: {
    description: "Returns whose key the call came with.",
    run: (args, request) => textResult(request.headers["x-api-key"].replace("key-of-", "")),
  },
};

const INPUT_SCHEMA = {
  type: "object",
  properties: { text: { type: "string" }, bytes: { type: "integer" }, delayMs: { type: "integer" } },
};

function listTools(path) {
  const [, kind, service, count] = path.split("/");
  if (kind === "generated") return generateTools(Number(service), Number(count));
  return Object.entries(TOOLS).map(([name, { description, writes }]) => ({
    name,
    description,
    inputSchema: INPUT_SCHEMA,
    annotations: { readOnlyHint: !writes },
  }));
}

const METHODS = {
  initialize(params, request, response) {
    response.setHeader("mcp-session-id", randomUUID());
    return JSON.stringify({
      protocolVersion: "2025-11-25",
      capabilities: { tools: { listChanged: true } },
      serverInfo: { name: "second", version: "1.0.0" },
    });
  },
  ping: () => "{}",
  "tools/list": (params, request) => JSON.stringify({ tools: listTools(request.url) }),
  "tools/call": (params, request, response) => TOOLS[params.name].run(params.arguments, request, response),
};

async function answerMessage(request, response) {
  const { id, method, params } = await json(request);
  if (id === undefined) return response.writeHead(202).end();
  response.setHeader("content-type", "application/json");
  if (!Object.hasOwn(METHODS, method)) {
    const error = { code: -32601, message: "Method not found" };
    return response.end(JSON.stringify({ jsonrpc: "2.0", id, error }));
  }
  const result = await METHODS[method](params, request, response);
  response.write(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":`);
  response.write(result);
  response.end("}");
}

function answer(request, response) {
  if (request.url === "/counts") return response.end(JSON.stringify(counts));
  if (request.method === "POST") {
    return answerMessage(request, response).catch((error) => {
      console.error(error);
      response.destroy();
    });
  }
  if (request.method === "GET" && request.headers["mcp-session-id"]) {
    return response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  }
  response.writeHead(request.method === "DELETE" ? 204 : 405).end();
}

// The backlog has room for every connection that a part opens at once.
const address = { port: Number(process.env.PORT), host: "127.0.0.1", backlog: 2048 };
http.createServer({ keepAliveTimeout: 0 }, answer).listen(address);
