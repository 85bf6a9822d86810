// Every service that the fixture's catalog names. A connection is sealed with its service's origin,
// so that origin cannot hold a free port. This server is the gateway's HTTP proxy instead.

import { generateKeyPairSync, sign } from "node:crypto";
import { readFile } from "node:fs/promises";
import http from "node:http";
import https from "node:https";
import path from "node:path";
import { text } from "node:stream/consumers";

import { startGitHub } from "../harness/github.mjs";
import { listen, tempDir } from "../harness/lifetime.mjs";
import { run } from "../harness/program.mjs";
import { REDIRECT_URI } from "./visitor.mjs";

export const ORIGIN = "http://localhost:2";
export const ISSUER = `${ORIGIN}/provider`;

const providerKeys = generateKeyPairSync("ec", { namedCurve: "P-256" });

/** `described` is the fixture's services.json. `stalled` counts the calls that got no answer. */
export async function startServices(t, described) {
  const services = { ...described, github: await startGitHub(t), stalled: 0 };
  const server = http.createServer(async (request, response) => {
    const { pathname } = new URL(request.url);
    if (pathname.includes("/acme/")) return forward(request, response, services.github.port);
    const reply = await answer(services, pathname, await text(request));
    response.writeHead(reply.status ?? 200, { "content-type": "application/json" });
    response.end(JSON.stringify(reply.json));
  });
  services.proxy = `http://127.0.0.1:${await listen(t, server)}`;
  return services;
}

function forward(request, response, port) {
  const { method, url, headers } = request;
  const onward = http.request({ host: "127.0.0.1", port, method, path: url, headers }, (reply) => {
    reply.pipe(response.writeHead(reply.statusCode, reply.headers));
  });
  request.pipe(onward);
}

function answer(services, route, body) {
  const [, service, endpoint] = route.split("/");
  if (route in services.documents) return { json: services.documents[route] };
  if (service === "provider") return { json: answerAsProvider(endpoint, body) };
  switch (endpoint) {
    case "mcp":
      return body ? answerAsMcp(services, JSON.parse(body)) : { status: 405 };
    case "register":
      return { json: { client_id: "registered-client", client_secret: "registered-secret" } };
    case "token":
      return {
        json: {
          access_token: `stored-${service}-token`,
          refresh_token: `stored-${service}-refresh-token`,
          expires_in: 3600,
        },
      };
    default:
      return { status: 404 };
  }
}

function answerAsMcp(services, { id, method, params }) {
  if (id === undefined) return { status: 202 };
  if (params?.name === "stall") {
    services.stalled++;
    return new Promise(() => {});
  }
  const result = {
    initialize: services.initialize,
    "tools/list": { tools: services.tools },
    "tools/call": services.results[params?.name],
  }[method];
  const outcome = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  return { json: { jsonrpc: "2.0", id, ...outcome } };
}

/** An OIDC provider whose codes are the JSON of the ID token's claims. */
function answerAsProvider(endpoint, body) {
  if (endpoint === "jwks") {
    return { keys: [{ ...providerKeys.publicKey.export({ format: "jwk" }), kid: "only" }] };
  }
  if (endpoint === "token") {
    const header = JSON.stringify({ alg: "ES256", kid: "only" });
    const claims = new URLSearchParams(body).get("code");
    const input = [header, claims].map((part) => Buffer.from(part).toString("base64url")).join(".");
    const key = { key: providerKeys.privateKey, dsaEncoding: "ieee-p1363" };
    const signature = sign("sha256", Buffer.from(input), key).toString("base64url");
    return { id_token: `${input}.${signature}` };
  }
  return {
    issuer: ISSUER,
    authorization_endpoint: `${ISSUER}/authorize`,
    token_endpoint: `${ISSUER}/token`,
    jwks_uri: `${ISSUER}/jwks`,
  };
}

/** Serves an app's metadata document over TLS, with a certificate that lasts a century. */
export async function publishDocument(t) {
  const dir = await tempDir(t);
  const command = [
    "req -x509 -days 36500 -subj /CN=publisher -out cert.pem",
    "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -keyout key.pem",
    "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
  ];
  await run("openssl", command.join(" ").split(" "), { cwd: dir });
  const certificate = path.join(dir, "cert.pem");
  const key = await readFile(path.join(dir, "key.pem"));
  const server = https.createServer({ key, cert: await readFile(certificate) });
  const url = `https://127.0.0.1:${await listen(t, server)}/client.json`;
  const document = {
    client_id: url,
    client_name: "Published app",
    redirect_uris: [REDIRECT_URI],
    token_endpoint_auth_method: "none",
  };
  server.on("request", (_, response) => {
    response.setHeader("content-type", "application/json").end(JSON.stringify(document));
  });
  return { url, certificate };
}
