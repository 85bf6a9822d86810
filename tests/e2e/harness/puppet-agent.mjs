// An agent that makes HTTP requests from inside its step, as the test on the given port tells it.
// Each message is a line of JSON. The agent first says what it was given, and ends when the test
// hangs up.

import { readFileSync } from "node:fs";
import http from "node:http";
import net from "node:net";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";

const { POSTERN_MCP_URL, POSTERN_MCP_TOKEN, POSTERN_MCP_CONFIG, HTTP_PROXY } = process.env;
const test = net.connect(Number(process.argv[2]), "127.0.0.1");
const tell = (message) => test.write(`${JSON.stringify(message)}\n`);

/** It goes straight to `origin`, whatever the proxy variables say, and sends `path` as it is. */
function request({ origin, body, ...options }) {
  return new Promise((resolve) => {
    const sent = http.request(origin, { ...options, agent: new http.Agent() }, async (response) => {
      resolve({ status: response.statusCode, headers: response.headers, text: await text(response) });
    });
    sent.on("error", ({ code }) => resolve({ error: code })).end(body);
  });
}

tell({
  url: POSTERN_MCP_URL,
  token: POSTERN_MCP_TOKEN,
  config: POSTERN_MCP_CONFIG && JSON.parse(readFileSync(POSTERN_MCP_CONFIG, "utf8")),
  proxy: HTTP_PROXY,
});
for await (const line of createInterface(test)) tell(await request(JSON.parse(line)));
