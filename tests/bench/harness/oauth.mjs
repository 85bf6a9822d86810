// Access tokens by Postern's real flow: registration, password sign-in, consent and code exchange.

import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";

// The code is read from the redirect, which is never followed.
const REDIRECT_URI = "http://127.0.0.1/callback";

async function json(response) {
  const body = await response.text();
  assert.ok(response.ok, `${response.url} answered ${response.status}: ${body}`);
  return JSON.parse(body);
}

/** Registers a client, and returns it with the authorization server's metadata. */
export async function register(base) {
  const server = await json(await fetch(`${base}/.well-known/oauth-authorization-server`));
  const body = JSON.stringify({
    client_name: "Benchmark",
    redirect_uris: [REDIRECT_URI],
    token_endpoint_auth_method: "none",
  });
  const post = { method: "POST", headers: { "content-type": "application/json" }, body };
  const { client_id: id } = await json(await fetch(server.registration_endpoint, post));
  return { base, server, id };
}

/** A user with a browser, as far as pages without JavaScript need one. */
export class Person {
  #cookies = new Map();
  #client;

  constructor(client, { id, email }) {
    this.#client = client;
    this.id = id;
    this.email = email;
  }

  signIn(password) {
    return this.#submit(`${this.#client.base}/login`, { email: this.email, password });
  }

  /** A new grant's access token. */
  async authorize(resource, { scope = "mcp", write = false } = {}) {
    const { server, id } = this.#client;
    const verifier = randomBytes(32).toString("base64url");
    const common = { client_id: id, redirect_uri: REDIRECT_URI, resource };
    const query = new URLSearchParams({
      ...common,
      response_type: "code",
      scope,
      code_challenge: createHash("sha256").update(verifier).digest("base64url"),
      code_challenge_method: "S256",
    });
    const answer = { decision: "allow", ...(write && { write: "on" }) };
    const back = await this.#submit(`${server.authorization_endpoint}?${query}`, answer);
    const code = new URL(back).searchParams.get("code");
    assert.ok(code, `There is no code in ${back}`);
    const exchange = { ...common, grant_type: "authorization_code", code, code_verifier: verifier };
    const post = { method: "POST", body: new URLSearchParams(exchange) };
    return (await json(await fetch(server.token_endpoint, post))).access_token;
  }

  async revoke(token) {
    const body = new URLSearchParams({ token, client_id: this.#client.id });
    const response = await fetch(this.#client.server.revocation_endpoint, { method: "POST", body });
    assert.equal(response.status, 200, await response.text());
  }

  /** Types a key into the page of a link that the tool `connect` gave. */
  connect(link, key) {
    return this.#submit(link, { key });
  }

  /** A page of the portal. `signal` can give up on it. */
  read(path, signal) {
    return this.#visit(this.#client.base + path, { signal });
  }

  /** Fills in the form that posts back to the page's own path. Returns where it redirects to. */
  async #submit(url, fields) {
    const { origin, pathname } = new URL(url);
    const page = await this.#visit(url);
    const form = page.html.split("<form").find((part) => part.includes(`action="${pathname}"`));
    assert.ok(form, `${url} answered ${page.status} with no form: ${page.location ?? page.html}`);
    const inputs = form.split("</form>")[0].matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g);
    const hidden = Object.fromEntries([...inputs].map(([, name, value]) => [name, decode(value)]));
    const body = new URLSearchParams({ ...hidden, ...fields });
    const reply = await this.#visit(origin + pathname, { method: "POST", body });
    assert.ok(reply.location, `${pathname} answered ${reply.status}: ${reply.html}`);
    return reply.location;
  }

  async #visit(url, init) {
    const headers = { origin: this.#client.base, cookie: [...this.#cookies.values()].join("; ") };
    const response = await fetch(url, { ...init, headers, redirect: "manual" });
    for (const line of response.headers.getSetCookie()) {
      this.#cookies.set(line.split("=")[0], line.split(";")[0]);
    }
    const location = response.headers.get("location");
    return { status: response.status, location, html: await response.text() };
  }
}

function decode(html) {
  return html.replace(/&#(\d+);/g, (_, code) => String.fromCodePoint(code));
}
