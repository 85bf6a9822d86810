// A person's browser and their apps, over plain HTTP.
// The gateway's public URL need not be where it listens.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";

import { jsonOf, postForm, send } from "../harness/wire.mjs";

export const REDIRECT_URI = "https://client.example.test/callback";
export const VERIFIER = "a-verifier-that-is-longer-than-forty-three-characters";

export class Visitor {
  cookies = {};

  static async signIn(gateway, { email, password }) {
    const visitor = new Visitor(gateway);
    await visitor.submit("/login", "/login", { email, password });
    return visitor;
  }

  constructor(gateway) {
    this.gateway = gateway;
  }

  /** `target` is a path, or a URL on the gateway's public origin. */
  async visit(target, options) {
    const { pathname, search } = new URL(target, this.gateway.url);
    const pairs = Object.entries(this.cookies).map((pair) => pair.join("="));
    const headers = { cookie: pairs.join("; "), origin: this.gateway.url };
    const reply = await send(this.gateway.address + pathname + search, { headers, ...options });
    for (const line of reply.headers.getSetCookie()) {
      const [name, value] = line.split(";")[0].split("=");
      this.cookies[name] = value;
    }
    return reply;
  }

  /** The absolute URL that `target` redirects to. */
  async redirectOf(target) {
    const reply = await this.visit(target);
    assert.equal(reply.status, 303, `${target} ${reply.text}`);
    return new URL(reply.headers.get("location"), this.gateway.url);
  }

  /** Posts `fields` with the hidden ones of `page`. */
  async submit(page, action, fields) {
    const shown = await this.visit(page);
    assert.equal(shown.status, 200, `${page} ${shown.text}`);
    const found = shown.text.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g);
    const hidden = Object.fromEntries([...found].map(([, name, value]) => [name, value]));
    const body = new URLSearchParams({ ...hidden, ...fields });
    const posted = await this.visit(action, { method: "POST", body });
    assert.ok(posted.status < 400, `${action} ${posted.status} ${posted.text}`);
    return posted;
  }

  /** Consents, and returns the code. */
  async code(client, { endpoint = "/mcp", scope = "mcp", write = false } = {}) {
    const request = new URLSearchParams({
      client_id: client,
      redirect_uri: REDIRECT_URI,
      resource: this.gateway.url + endpoint,
      scope,
      response_type: "code",
      code_challenge: createHash("sha256").update(VERIFIER).digest("base64url"),
      code_challenge_method: "S256",
    });
    const fields = { request, decision: "allow", ...(write && { write: "on" }) };
    const allowed = await this.submit(`/authorize?${request}`, "/authorize", fields);
    return new URL(allowed.headers.get("location")).searchParams.get("code");
  }

  /** Consents, and exchanges the code for tokens. */
  async grant(client, asked = {}) {
    const code = await this.code(client, asked);
    const reply = await postForm(`${this.gateway.address}/token`, {
      grant_type: "authorization_code",
      client_id: client,
      code,
      code_verifier: VERIFIER,
      resource: this.gateway.url + (asked.endpoint ?? "/mcp"),
    });
    const tokens = jsonOf(reply);
    return { client, code, access: tokens.access_token, refresh: tokens.refresh_token };
  }
}

/** Returns the new client's id. */
export async function register(gateway, metadata) {
  const reply = await send(`${gateway.address}/register`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(metadata),
  });
  return jsonOf(reply).client_id;
}
