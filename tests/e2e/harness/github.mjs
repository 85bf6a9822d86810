// Stands where GitHub Enterprise would: one private repository, and its pull requests.
// scripts/check-public-apis compares what it is sent with GitHub's published description.

import { randomBytes } from "node:crypto";
import http from "node:http";
import { buffer } from "node:stream/consumers";

import { serveRepository } from "./git-http.mjs";
import { listen } from "./lifetime.mjs";
import { branchesOf, localRepository } from "./runs.mjs";

const GIT = "/acme/widgets.git";
const API = "/api/v3";

export async function startGitHub(t) {
  const github = {
    dir: await localRepository(t),
    token: `ghp_${randomBytes(18).toString("hex")}`,
    /** Every call of the API, with the status that it was given. */
    requests: [],
    pulls: [],
    /** When set, why no pull request can be opened. */
    objection: undefined,
  };
  const server = http.createServer((request, response) => {
    serve(github, request, response).catch((error) => response.writeHead(500).end(error.stack));
  });
  github.port = await listen(t, server);
  github.url = `http://127.0.0.1:${github.port}${GIT}`;
  return github;
}

async function serve(github, request, response) {
  const [url, body] = [new URL(request.url, github.url), await buffer(request)];
  if (url.pathname.startsWith(`${GIT}/`)) return serveGit(github, request, url, body, response);

  const { authorization, ...headers } = request.headers;
  const call = {
    method: request.method,
    path: url.pathname,
    query: Object.fromEntries(url.searchParams),
    headers,
    body: body.length > 0 ? JSON.parse(body) : undefined,
  };
  const known = authorization === `Bearer ${github.token}`;
  const refusal = [401, { message: "Bad credentials" }];
  const [status, reply] = known ? await answer(github, call) : refusal;
  github.requests.push({ ...call, status });
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(reply));
}

async function answer({ dir, pulls, objection }, { method, path: route, query, body }) {
  if (route !== `${API}/repos/acme/widgets/pulls`) return [404, { message: "Not Found" }];
  if (method === "GET") {
    return [200, pulls.filter(({ head }) => !query.head || head.label === query.head)];
  }
  const invalid = (message) => [422, { message: "Validation Failed", errors: [{ message }] }];
  const branches = await branchesOf(dir);
  if (objection) return invalid(objection);
  if (![body.head, body.base].every((ref) => branches.includes(ref))) return invalid("No such ref");
  if (pulls.some(({ head }) => head.ref === body.head)) return invalid("It already exists");
  pulls.push({
    number: 41 + pulls.length,
    title: body.title,
    draft: body.draft ?? false,
    head: { ref: body.head, label: `acme:${body.head}` },
    base: { ref: body.base },
    // A run's link must not be taken from here.
    html_url: "https://elsewhere.example.test/",
  });
  return [201, pulls.at(-1)];
}

async function serveGit({ dir, token }, request, url, body, response) {
  if (request.headers.authorization !== `Basic ${btoa(`x-access-token:${token}`)}`) {
    return response.writeHead(401, { "www-authenticate": 'Basic realm="GitHub"' }).end();
  }
  return serveRepository({ dir, prefix: GIT, user: "x-access-token" }, request, url, body, response);
}
