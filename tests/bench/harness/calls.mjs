// MCP requests as plain data, so that wrk and Node send the same ones.

import assert from "node:assert/strict";
import http from "node:http";
import { text } from "node:stream/consumers";

import { PATIENCE_MS } from "../../e2e/harness/lifetime.mjs";
import { MODERN, options } from "./options.mjs";

const ENVELOPE = {
  "io.modelcontextprotocol/protocolVersion": MODERN,
  "io.modelcontextprotocol/clientInfo": { name: "bench", version: "1.0.0" },
  "io.modelcontextprotocol/clientCapabilities": {},
};

export function rpc(method, params = {}) {
  const headers = {
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    "mcp-protocol-version": options.protocol,
  };
  const message = { jsonrpc: "2.0", id: 1, method, params };
  if (options.protocol === MODERN) {
    Object.assign(headers, { "mcp-method": method }, params.name && { "mcp-name": params.name });
    message.params = { ...params, _meta: { ...params._meta, ...ENVELOPE } };
  }
  return { headers, body: JSON.stringify(message) };
}

export function toolCall(name, args = {}, _meta = undefined) {
  return rpc("tools/call", { name, arguments: args, _meta });
}

/** The response, as soon as its head has come. By default each call has a connection of its own. */
export function open(url, token, { headers, body }, agent = false) {
  return new Promise((resolve, reject) => {
    const all = { ...headers, authorization: `Bearer ${token}` };
    const request = http.request(url, { method: "POST", headers: all, agent }, resolve);
    request.setTimeout(PATIENCE_MS, () => request.destroy(new Error(`${url} fell silent`)));
    request.on("error", reject).end(body);
  });
}

export async function send(...request) {
  const response = await open(...request);
  return { status: response.statusCode, body: await text(response) };
}

/** The answer in a body of JSON or of events. */
export function lastMessage(body) {
  return JSON.parse(body.startsWith("{") ? body : body.match(/^data:.*\S.*$/gm).at(-1).slice(5));
}

/** The `result` of a reply. Any kind of failure throws. */
export function resultOf({ status, body }) {
  assert.equal(status, 200, `HTTP ${status}: ${body}`);
  const { result } = lastMessage(body);
  assert.ok(result && !result.isError, body);
  return result;
}

/** The JSON in a tool's text block. */
export const outputOf = (result) => JSON.parse(result.content[0].text);

export async function callTool(url, token, name, args) {
  return outputOf(resultOf(await send(url, token, toolCall(name, args))));
}
