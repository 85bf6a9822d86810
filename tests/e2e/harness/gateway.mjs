import { randomBytes } from "node:crypto";
import { writeFile } from "node:fs/promises";
import path from "node:path";

import { freePort, tempDir } from "./lifetime.mjs";
import { required, run, start } from "./program.mjs";

export const ADA = { email: "ada@example.test", password: "analytical engine 1843" };
export const GRACE = { email: "grace@example.test", password: "a moth in relay 70" };

/** One `postern` installation: a data folder, an environment and a loopback port. */
export class Gateway {
  #t;
  /** Words that come before the server's command, such as `prlimit` and its flags. */
  launcher = [];

  /** Nothing runs yet, so a test can learn `url`, add to `env` and use the CLI first. */
  static async create(t, env = {}) {
    return new Gateway(t, await tempDir(t), await freePort(), env);
  }

  constructor(t, dir, port, env) {
    this.#t = t;
    this.dir = dir;
    this.port = port;
    /** Where this process listens. It differs from `url` behind a proxy and on a replica. */
    this.address = `http://127.0.0.1:${port}`;
    this.env = {
      SERVER_PUBLIC_URL: this.address,
      POSTERN_SECRET: randomBytes(24).toString("hex"),
      ...env,
      HOME: dir,
      POSTERN_DATA_DIR: path.join(dir, "data"),
      POSTERN_LISTEN: `127.0.0.1:${port}`,
    };
  }

  get url() {
    return this.env.SERVER_PUBLIC_URL;
  }

  get mcpUrl() {
    return `${this.url}/mcp`;
  }

  get runsUrl() {
    return `${this.url}/api/v1/mcp`;
  }

  /** Another process of the same deployment, with its own port and data folder. */
  replica() {
    return Gateway.create(this.#t, this.env);
  }

  cli(args, input) {
    return run(required("POSTERN_BIN"), args, { env: this.env, cwd: this.dir, input });
  }

  /** Without a password, the user can sign in only through a provider. */
  addUser({ email, password }, ...flags) {
    const source = password ? ["--password-stdin"] : [];
    return this.cli(["user", "add", email, ...source, ...flags], password && `${password}\n`);
  }

  /** Applies a catalog that is given as `{integration: [{name, url}, ...], ...}`. */
  async apply(catalog) {
    const file = path.join(this.dir, "catalog.toml");
    const tables = Object.entries(catalog).flatMap(([kind, entries]) =>
      entries.map((entry) => [`[[${kind}]]`, ...tomlPairs(entry), ""].join("\n")),
    );
    await writeFile(file, tables.join("\n"));
    return this.cli(["apply", file]);
  }

  /** Turns MCP and writes on, stores what is given, and serves. */
  async launch({ users = [], catalog, settings } = {}) {
    const wanted = {
      "mcp.enabled": true,
      "mcp.writeToolsEnabled": true,
      // Every client of a test registers from one address.
      "oauth.registrationsPerMinute": 0,
      ...settings,
    };
    for (const [key, value] of Object.entries(wanted)) {
      await this.cli(["settings", "set", key, String(value)]);
    }
    for (const user of users) await this.addUser(user);
    if (catalog) await this.apply(catalog);
    return this.serve();
  }

  async serve() {
    const [command, ...args] = [...this.launcher, required("POSTERN_BIN"), "serve"];
    this.server = start(this.#t, command, args, {
      env: this.env,
      cwd: this.dir,
      log: `${this.#t.name}.${this.port}`,
    });
    await this.server.until("/readyz", async () => {
      const response = await fetch(`${this.address}/readyz`).catch(() => undefined);
      await response?.body?.cancel();
      return response?.status === 200;
    });
    return this;
  }

  /** `kill -9`. `serve` starts it again, on the same port and data. */
  crash() {
    return this.server.stop("SIGKILL");
  }
}

export async function startGateway(t, { env, ...contents } = {}) {
  return (await Gateway.create(t, env)).launch(contents);
}

function tomlPairs(table) {
  return Object.entries(table).map(([key, value]) => `${JSON.stringify(key)} = ${toml(value)}`);
}

function toml(value) {
  if (Array.isArray(value)) return `[${value.map(toml).join(", ")}]`;
  if (typeof value === "object") return `{ ${tomlPairs(value).join(", ")} }`;
  return JSON.stringify(value);
}
