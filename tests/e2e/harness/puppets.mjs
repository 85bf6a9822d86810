// The test's side of puppet-agent.mjs, with which a test acts from inside a running agent step.

import assert from "node:assert/strict";
import net from "node:net";
import path from "node:path";
import { createInterface } from "node:readline";

import { StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

import { connectOver, MODERN } from "./client.mjs";
import { defer, listen, waitFor } from "./lifetime.mjs";

const PROGRAM = path.join(import.meta.dirname, "puppet-agent.mjs");

/** One agent step that is under way. It has the `url`, `token`, `config` and `proxy` that it got. */
class Puppet {
  #socket;
  #lines;

  static async on(socket) {
    const puppet = new Puppet(socket);
    return Object.assign(puppet, await puppet.#hear());
  }

  constructor(socket) {
    this.#socket = socket;
    this.#lines = createInterface(socket).on("error", () => {})[Symbol.asyncIterator]();
  }

  get authorization() {
    return { authorization: `Bearer ${this.token}` };
  }

  /** Sends `{origin, path, method, headers, body}`. Gives `{status, headers, text}` or `{error}`. */
  request(options) {
    this.#socket.write(`${JSON.stringify(options)}\n`);
    return this.#hear();
  }

  /** The official client, with the step's token. Each of its requests leaves from inside the step. */
  connect(t, era = MODERN) {
    const fetch = async (url, { method, headers, body }) => {
      const { origin, pathname } = new URL(url);
      const sent = { origin, path: pathname, method, body };
      const got = await this.request({ ...sent, headers: Object.fromEntries(new Headers(headers)) });
      assert.equal(got.error, undefined);
      return new Response(got.text || null, { status: got.status, headers: got.headers });
    };
    const options = { fetch, requestInit: { headers: this.authorization } };
    return connectOver(t, new StreamableHTTPClientTransport(new URL(this.url), options), era);
  }

  /** Lets the agent end, with success. */
  finish() {
    this.#socket.end();
  }

  async #hear() {
    const { value, done } = await this.#lines.next();
    assert.ok(!done, "The agent has ended.");
    return JSON.parse(value);
  }
}

/** `command` starts a puppet. An agent that has a `network` must list `host`. */
export async function startPuppets(t) {
  const arrived = [];
  const port = await listen(t, net.createServer((socket) => arrived.push(socket)));
  return {
    command: [process.execPath, PROGRAM, String(port)],
    host: `127.0.0.1:${port}`,
    /** The next puppet to start. It ends with `test`, at the latest. */
    async next(test) {
      const puppet = await Puppet.on(await waitFor("an agent step to begin", () => arrived.shift()));
      defer(test, () => puppet.finish());
      return puppet;
    },
  };
}
