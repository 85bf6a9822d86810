// Services that belong to one test, so that it may stop them.

import assert from "node:assert/strict";
import { chmod, chown, readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import tls from "node:tls";

import { defer, freePort, tempDir } from "./lifetime.mjs";
import { required, run, start, SUITE_DIR } from "./program.mjs";

export const PROJECT_DIR = path.join(SUITE_DIR, "../..");

/** Starts a service and waits until it is `ready`. After `stop`, `start` brings it back. */
async function service(t, command, args, { ready, signal = "SIGTERM", ...options }) {
  let program;
  const handle = {
    async start() {
      const started = start(t, command, args, { log: `${t.name}.${command}`, ...options });
      defer(t, () => started.stop(signal));
      program = started;
      await program.until(`${command} to start`, () => ready(program));
      return handle;
    },
    stop: () => program.stop(signal),
    /** Its sockets stay open, and nothing answers on them. */
    async freezeDuring(work) {
      process.kill(program.pid, "SIGSTOP");
      const children = await readFile(`/proc/${program.pid}/task/${program.pid}/children`, "utf8");
      const pids = children.split(" ").filter(Boolean).map(Number);
      for (const pid of pids) process.kill(pid, "SIGSTOP");
      try {
        return await work();
      } finally {
        for (const pid of [...pids, program.pid]) process.kill(pid, "SIGCONT");
      }
    },
  };
  return handle.start();
}

const succeeds = (promise) => promise.then(() => true, () => false);

/** Its `stop` is an immediate shutdown, so the next start goes through crash recovery. */
export async function startPostgres(t, { user = "postern", password = "a-test-password" } = {}) {
  const [cwd, port] = [await tempDir(t), await freePort()];
  const owner = {};
  if (process.getuid() === 0) {
    // PostgreSQL refuses to run as root.
    owner.uid = Number(await run("id", ["-u", "nobody"]));
    owner.gid = Number(await run("id", ["-g", "nobody"]));
    await chown(cwd, owner.uid, owner.gid);
  }
  await writeFile(path.join(cwd, "password"), password, { mode: 0o644 });
  const account = ["--username", user, "--pwfile", "password", "--auth", "scram-sha-256"];
  const plain = ["--encoding", "UTF8", "--no-locale", "--no-sync"];
  await run("initdb", ["--pgdata", "data", ...account, ...plain], { cwd, ...owner });

  const args = ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", "", "-c", "fsync=off"];
  const ready = ({ stderr }) => stderr.includes("ready to accept connections");
  const postgres = await service(t, "postgres", args, { cwd, ...owner, ready, signal: "SIGQUIT" });
  const server = `postgres://${user}:${password}@127.0.0.1:${port}`;
  await run("psql", ["--no-psqlrc", "--command", `CREATE DATABASE ${user}`, `${server}/postgres`]);
  return { ...postgres, port, url: `${server}/${user}` };
}

export async function startRedis(t, flags = ["--save", ""]) {
  const port = await freePort();
  const args = [...flags, "--bind", "127.0.0.1", "--port", String(port)];
  const ready = ({ stdout }) => stdout.includes("Ready to accept connections");
  const redis = await service(t, "redis-server", args, { cwd: await tempDir(t), ready });
  return { ...redis, port, url: `redis://127.0.0.1:${port}` };
}

/** A later flag overrules an earlier one, so it listens on loopback whatever `command` says. */
export async function startTemporal(t, command = ["server", "start-dev", "--headless"]) {
  const [env, port] = [{ HOME: await tempDir(t) }, await freePort()];
  const address = `127.0.0.1:${port}`;
  const args = [...command, "--ip", "127.0.0.1", "--port", String(port)];
  const cli = (...words) => run("temporal", [...words, "--address", address], { env });
  const ready = ({ stdout }) =>
    stdout.includes(`:${port}`) && succeeds(cli("workflow", "count", "--command-timeout", "5s"));
  const temporal = await service(t, "temporal", args, { env, ready, signal: "SIGKILL" });
  return { ...temporal, port, address, cli };
}

/** `postern worker`, with the variables and the folder of a gateway that does not serve. */
export async function startWorker(t, { env, dir, port }, args = ["worker"]) {
  const options = { env, cwd: dir, log: `${t.name}.worker.${port}` };
  const worker = start(t, required("POSTERN_BIN"), args, options);
  await worker.printed(/worker is ready/);
  return worker;
}

/** nginx on docs/nginx.conf, with other addresses and paths. `fetch` trusts its certificate. */
export async function startNginx(t, port, [first, second]) {
  const dir = await tempDir(t);
  // Under root, its workers run as another user.
  await chmod(dir, 0o755);
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];
  const name = ["-subj", "/CN=postern-test", "-addext", "subjectAltName=IP:127.0.0.1"];
  const files = ["-keyout", "privkey.pem", "-out", "fullchain.pem"];
  await run("openssl", ["req", "-x509", ...key, ...name, ...files], { cwd: dir });
  tls.setDefaultCACertificates([await readFile(path.join(dir, "fullchain.pem"), "utf8")]);

  let site = await readFile(path.join(PROJECT_DIR, "docs/nginx.conf"), "utf8");
  for (const [theirs, ours] of [
    ["listen 443 ", `listen 127.0.0.1:${port} `],
    [":8080 ", `:${first.port} `],
    [":8081 ", `:${second.port} `],
    ["/etc/ssl/postern", dir],
    ["/var/log/nginx", dir],
  ]) {
    assert.ok(site.includes(theirs), `docs/nginx.conf has no ${theirs}`);
    site = site.replaceAll(theirs, ours);
  }
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${dir}/${kind};`,
  );
  const http = ["access_log off;", ...temporary, site].join("\n");
  const file = path.join(dir, "nginx.conf");
  await writeFile(file, `daemon off; pid ${dir}/pid; events {}\nhttp {\n${http}}\n`);
  const ready = () => succeeds(fetch(`https://127.0.0.1:${port}/healthz`).then((r) => r.text()));
  return service(t, "nginx", ["-e", "stderr", "-p", dir, "-c", file], { ready });
}
