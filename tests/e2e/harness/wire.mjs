// A person and their agents over plain HTTP, where no SDK retries or refreshes unseen.

import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";

import { PATIENCE_MS } from "./lifetime.mjs";

const REDIRECT = "http://127.0.0.1/callback";
const VERSION = "2025-11-25";

/** No answer, or a 5xx: what was asked may or may not have happened. */
export class Unavailable extends Error {}

export async function send(url, options) {
  let response, text;
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    response = await fetch(url, { redirect: "manual", signal, ...options });
    text = await response.text();
  } catch (error) {
    throw error.name === "TimeoutError" ? error : new Unavailable(url, { cause: error });
  }
  if (response.status >= 500) throw new Unavailable(`${url}: ${response.status} ${text}`);
  return { status: response.status, headers: response.headers, text };
}

export function postForm(url, fields, headers) {
  return send(url, { method: "POST", body: new URLSearchParams(fields), headers });
}

/** The JSON of a reply that must be a success. */
export function jsonOf({ status, text }) {
  assert.ok(status < 300, `${status} ${text}`);
  return JSON.parse(text);
}

export const bearer = ({ access_token }) => ({ authorization: `Bearer ${access_token}` });

/** The options with which `fetch` calls a tool. */
export function toolCall(headers, name, args = {}, _meta = undefined) {
  const params = { name, arguments: args, _meta };
  return {
    method: "POST",
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
    headers: { "content-type": "application/json", "mcp-protocol-version": VERSION, ...headers },
  };
}

/** The JSON in the text of a successful call on `/mcp`. */
export async function callTool(base, headers, name, args) {
  const { result, error } = jsonOf(await send(`${base}/mcp`, toolCall(headers, name, args)));
  assert.ok(result && !result.isError, JSON.stringify(error ?? result));
  return JSON.parse(result.content[0].text);
}

/** Someone who has signed in by password, with one registered app. */
export class Account {
  #cookies = [];

  static async signIn(base, { email, password }) {
    const account = Object.assign(new Account(), { base });
    await account.#submit("/login", "/login", { email, password });
    const body = JSON.stringify({ redirect_uris: [REDIRECT], token_endpoint_auth_method: "none" });
    const headers = { "content-type": "application/json" };
    const client = jsonOf(await send(`${base}/register`, { method: "POST", body, headers }));
    return Object.assign(account, { client_id: client.client_id });
  }

  /** Consents, and exchanges the code for tokens. */
  async grant(endpoint = "/mcp", scope = "mcp") {
    const [code_verifier, resource] = [randomBytes(32).toString("hex"), this.base + endpoint];
    const common = { client_id: this.client_id, redirect_uri: REDIRECT, resource };
    const request = new URLSearchParams({
      ...common,
      scope,
      response_type: "code",
      code_challenge: createHash("sha256").update(code_verifier).digest("base64url"),
      code_challenge_method: "S256",
    });
    const fields = { request, decision: "allow" };
    const back = await this.#submit(`/authorize?${request}`, "/authorize", fields);
    const code = new URL(back).searchParams.get("code");
    const exchange = { ...common, grant_type: "authorization_code", code, code_verifier };
    return jsonOf(await postForm(`${this.base}/token`, exchange));
  }

  refresh({ refresh_token }) {
    const fields = { grant_type: "refresh_token", client_id: this.client_id, refresh_token };
    return postForm(`${this.base}/token`, fields);
  }

  async revoke({ refresh_token: token }) {
    const { status } = await postForm(`${this.base}/revoke`, { client_id: this.client_id, token });
    assert.equal(status, 200);
  }

  approve(runId) {
    return this.#submit(`/runs/${runId}`, `/runs/${runId}/answer`, { decision: "approve" });
  }

  /** Posts `fields` with the hidden ones of `page`, and returns where that leads. */
  async #submit(page, action, fields) {
    const shown = await send(this.base + page, { headers: { cookie: this.#cookies.join("; ") } });
    assert.equal(shown.status, 200, `${page} ${shown.text}`);
    this.#keep(shown);
    const found = shown.text.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g);
    const hidden = Object.fromEntries([...found].map(([, name, value]) => [name, value]));
    const headers = { cookie: this.#cookies.join("; "), origin: this.base };
    const posted = await postForm(this.base + action, { ...hidden, ...fields }, headers);
    assert.ok(posted.headers.has("location"), `${action} ${posted.status} ${posted.text}`);
    this.#keep(posted);
    return posted.headers.get("location");
  }

  #keep({ headers }) {
    const given = headers.getSetCookie().map((line) => line.split(";")[0]);
    this.#cookies = [...new Set([...this.#cookies, ...given])];
  }
}
