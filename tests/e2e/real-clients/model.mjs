// What the two scripted models share: a loopback server that streams each reply as events.

import http from "node:http";
import { json } from "node:stream/consumers";

import { listen } from "../harness/lifetime.mjs";

/**
 * Serves POSTs to `route`, and returns its origin. `eventsFor` turns a request's JSON and headers
 * into events, or into a `{status, error}` to refuse with. If it gives nothing, the model hangs.
 */
export async function startModel(t, route, eventsFor) {
  const server = http.createServer(async (request, response) => {
    if (request.headers.upgrade) {
      // Codex tries a WebSocket first. On this status it falls back at once, and without retries.
      response.writeHead(426).end();
      return;
    }
    const [requested] = request.url.split("?");
    if (request.method !== "POST" || requested !== route) {
      response.writeHead(404).end();
      return;
    }
    const events = eventsFor(await json(request), request.headers);
    if (!events) return;
    if (events.error) {
      response.writeHead(events.status, { "content-type": "application/json" });
      response.end(JSON.stringify({ type: "error", error: events.error }));
      return;
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of events) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  return `http://127.0.0.1:${await listen(t, server)}`;
}

/** The text of a tool's result, which is either a string or a list of blocks. */
export function textOf(content) {
  if (typeof content === "string") return content;
  return content.map((block) => block.text ?? "").join("\n");
}
