// Git's own HTTP server, for the stand-ins of forges.

import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";

/** Answers a request below the path `prefix` from the repository in `dir`. `user` may push. */
export async function serveRepository({ dir, prefix, user }, request, url, body, response) {
  const env = {
    PATH: process.env.PATH,
    GIT_PROJECT_ROOT: path.join(dir, ".git"),
    GIT_HTTP_EXPORT_ALL: "1",
    REMOTE_USER: user,
    REQUEST_METHOD: request.method,
    PATH_INFO: url.pathname.slice(prefix.length),
    QUERY_STRING: url.search.slice(1),
    CONTENT_TYPE: request.headers["content-type"],
    HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    HTTP_GIT_PROTOCOL: request.headers["git-protocol"],
  };
  const backend = promisify(execFile)("git", ["http-backend"], { env, encoding: "buffer" });
  backend.child.stdin.on("error", () => {}).end(body);
  const { stdout } = await backend;
  const split = stdout.indexOf("\r\n\r\n");
  const lines = stdout.subarray(0, split).toString().split("\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
  response.writeHead(parseInt(Status), headers).end(stdout.subarray(split + 4));
}
