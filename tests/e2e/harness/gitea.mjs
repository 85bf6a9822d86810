// A real Gitea, on SQLite in a folder of its own.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { chown, writeFile } from "node:fs/promises";
import { userInfo } from "node:os";
import path from "node:path";

import { defer, freePort, PATIENCE_MS, tempDir } from "./lifetime.mjs";
import { onPath, run, start } from "./program.mjs";
import { README } from "./runs.mjs";

const ADMIN = { username: "keeper", password: randomBytes(16).toString("hex") };

export async function startGitea(t) {
  const [dir, port, { username, uid, gid }] = [await tempDir(t), await freePort(), await account()];
  // A copy, because that account may have no way into the folder where Gitea is installed.
  const [program, config] = [path.join(dir, "gitea"), path.join(dir, "app.ini")];
  // If this process wrote it, a child forked meanwhile would hold it open, and it could not be run.
  await run("cp", [onPath("gitea"), program]);
  await writeFile(config, settings(dir, port, username));
  for (const own of [dir, program, config]) await chown(own, uid, gid);

  const options = { uid, gid, cwd: dir, env: { HOME: dir, USER: username, GITEA_WORK_DIR: dir } };
  const log = `gitea.${port}`;
  const server = start(t, program, ["web", "--config", config], { ...options, log });
  // Its orderly stop can hang, and its data is thrown away.
  defer(t, () => server.stop("SIGKILL"));
  const gitea = new Gitea(port);
  await server.until("Gitea", async () => {
    const response = await fetch(`${gitea.url}/api/healthz`).catch(() => undefined);
    await response?.body?.cancel();
    return response?.ok;
  });
  const admin = ["--username", ADMIN.username, "--password", ADMIN.password];
  const rest = ["--email", "keeper@example.test", "--admin", "--must-change-password=false"];
  await run(program, ["admin", "user", "create", "--config", config, ...admin, ...rest], options);
  return gitea;
}

class Gitea {
  constructor(port) {
    this.port = port;
    this.url = `http://127.0.0.1:${port}`;
  }

  /** Calls its API as `{username, password}`. Anything but success throws. */
  async api({ username, password }, method, route, body) {
    const response = await fetch(`${this.url}/api/v1${route}`, {
      method,
      body: body && JSON.stringify(body),
      headers: {
        authorization: `Basic ${btoa(`${username}:${password}`)}`,
        "content-type": "application/json",
      },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${route} gave ${response.status}: ${text}`);
    return response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
  }

  /** Returns `{username, email, password}`, which the other methods take as `user`. */
  async addUser(username, password = randomBytes(16).toString("hex")) {
    const user = { username, email: `${username}@example.test`, password };
    await this.api(ADMIN, "POST", "/admin/users", { ...user, must_change_password: false });
    return user;
  }

  async addToken(user, scopes = ["write:repository"]) {
    const token = { name: randomBytes(8).toString("hex"), scopes };
    return (await this.api(user, "POST", `/users/${user.username}/tokens`, token)).sha1;
  }

  /** A private repository whose `main` holds README.md. Returns its clone URL. */
  async addRepository(user, name) {
    const created = await this.api(user, "POST", "/user/repos", { name, private: true });
    const file = { content: btoa(README), message: "Start" };
    await this.api(user, "POST", `/repos/${created.full_name}/contents/README.md`, file);
    return created.clone_url;
  }

  async addOAuthApp(user, redirectUris, { name = "Postern", confidential = true } = {}) {
    const app = await this.api(user, "POST", "/user/applications/oauth2", {
      name,
      redirect_uris: redirectUris,
      confidential_client: confidential,
    });
    return { clientId: app.client_id, clientSecret: app.client_secret };
  }
}

/** Gitea refuses to run as root. */
async function account() {
  if (process.getuid() !== 0) return userInfo();
  const id = async (flag) => Number(await run("id", [flag, "nobody"]));
  return { username: "nobody", uid: await id("-u"), gid: await id("-g") };
}

function settings(dir, port, username) {
  return `RUN_USER = ${username}
WORK_PATH = ${dir}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
LFS_START_SERVER = true
GRACEFUL_HAMMER_TIME = 1s
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = ${PATIENCE_MS}
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
JWT_SIGNING_ALGORITHM = ES256
[service]
DISABLE_REGISTRATION = true
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`;
}
