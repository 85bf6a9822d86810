// Stands where GitLab would: one private project in a subgroup, and its merge requests.
// Its rules and answers follow GitLab's `lib/api/merge_requests.rb`, the helpers of that file,
// `app/models/merge_request.rb` and `doc/api/rest/troubleshooting.md`.

import { randomBytes } from "node:crypto";
import http from "node:http";
import { buffer } from "node:stream/consumers";

import { serveRepository } from "./git-http.mjs";
import { listen } from "./lifetime.mjs";
import { localRepository } from "./runs.mjs";

export const PROJECT_ID = 77;
const PROJECT = "acme/web.team/widget-shop";
const GIT = `/${PROJECT}.git`;
const MERGE_REQUESTS = /^\/api\/v4\/projects\/([^/]+)\/merge_requests$/;
const DRAFT_TITLE = /^(\[draft\]|\(draft\)|draft:)/i;

export async function startGitLab(t) {
  const gitlab = {
    dir: await localRepository(t),
    token: `glpat-${randomBytes(10).toString("hex")}`,
    /** Every call of the API, with the status that it was given. */
    requests: [],
    /** Oldest first. */
    mergeRequests: [],
    /**
     * When set, it gets each call of the API and a function that serves that call. It returns
     * `{status, body}`, and a body that is a string is sent as plain text.
     */
    intercept: undefined,
  };
  const server = http.createServer((request, response) => {
    serve(gitlab, request, response).catch((error) => response.writeHead(500).end(error.stack));
  });
  gitlab.webUrl = `http://127.0.0.1:${await listen(t, server)}/${PROJECT}`;
  gitlab.url = `${gitlab.webUrl}.git`;
  return gitlab;
}

/** Stores a merge request. Its `iid` counts within the project, and its `id` across the instance. */
export function addMergeRequest({ mergeRequests }, fields) {
  const iid = mergeRequests.length + 1;
  mergeRequests.push({
    id: 9000 + iid,
    iid,
    project_id: PROJECT_ID,
    source_project_id: PROJECT_ID,
    target_project_id: PROJECT_ID,
    state: "opened",
    draft: DRAFT_TITLE.test(fields.title),
    // A run's link must not be taken from here.
    web_url: "https://elsewhere.example.test/",
    ...fields,
  });
  return mergeRequests.at(-1);
}

async function serve(gitlab, request, response) {
  const [url, body] = [new URL(request.url, gitlab.url), await buffer(request)];
  if (url.pathname.startsWith(`${GIT}/`)) return serveGit(gitlab, request, url, body, response);

  const call = {
    method: request.method,
    path: url.pathname,
    query: Object.fromEntries(url.searchParams),
    token: request.headers["private-token"] ?? request.headers.authorization?.replace("Bearer ", ""),
    body: body.length > 0 ? JSON.parse(body) : undefined,
  };
  const asUsual = () => answer(gitlab, call);
  const reply = gitlab.intercept ? gitlab.intercept(call, asUsual) : asUsual();
  gitlab.requests.push({ ...call, status: reply.status });
  const isText = typeof reply.body === "string";
  response.writeHead(reply.status, { "content-type": isText ? "text/plain" : "application/json" });
  response.end(isText ? reply.body : JSON.stringify(reply.body));
}

function answer(gitlab, call) {
  const project = call.path.match(MERGE_REQUESTS)?.[1];
  if (!project) return { status: 404, body: { error: "404 Not Found" } };
  if (call.token !== gitlab.token) return { status: 401, body: { message: "401 Unauthorized" } };
  if (![PROJECT, String(PROJECT_ID)].includes(decodeURIComponent(project))) {
    return { status: 404, body: { message: "404 Project Not Found" } };
  }
  return call.method === "GET" ? list(gitlab, call.query) : create(gitlab, call.body);
}

/** The list is newest first, and holds the merge requests from forks too. */
function list({ mergeRequests }, { state = "all", ...query }) {
  if (!["opened", "closed", "locked", "merged", "all"].includes(state)) {
    return { status: 400, body: { error: "state does not have a valid value" } };
  }
  const filters = ["source_branch", "target_branch", "source_project_id"].filter((key) => key in query);
  const found = mergeRequests
    .filter((each) => state === "all" || each.state === state)
    .filter((each) => filters.every((key) => String(each[key]) === query[key]));
  return { status: 200, body: found.reverse() };
}

/** Only an open merge request between the same two branches stands against a new one. */
function create(gitlab, body) {
  const missing = ["title", "source_branch", "target_branch"].find((key) => !body[key]);
  if (missing) return { status: 400, body: { error: `${missing} is missing` } };

  const { title, description, source_branch, target_branch } = body;
  const rivals = { state: "opened", source_branch, target_branch, source_project_id: `${PROJECT_ID}` };
  const [rival] = list(gitlab, rivals).body;
  if (rival) {
    const reason = `Another open merge request already exists for this source branch: !${rival.iid}`;
    return { status: 409, body: { message: [reason] } };
  }
  const created = addMergeRequest(gitlab, { title, description, source_branch, target_branch });
  return { status: 201, body: created };
}

/** An access token is the password, beside any user name that is not empty. */
async function serveGit({ dir, token }, request, url, body, response) {
  const encoded = request.headers.authorization?.replace("Basic ", "") ?? "";
  const [user, password] = atob(encoded).split(":");
  if (!user || password !== token) {
    return response.writeHead(401, { "www-authenticate": 'Basic realm="GitLab"' }).end();
  }
  return serveRepository({ dir, prefix: GIT, user }, request, url, body, response);
}
