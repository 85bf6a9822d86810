import { randomBytes } from "node:crypto";

import { defer } from "./lifetime.mjs";
import { required, run } from "./program.mjs";
import { startRedis } from "./services.mjs";

/** A gateway's environment for an empty PostgreSQL database and a Redis, both its own. */
export async function postgresWithRedis(t) {
  const server = required("TEST_DATABASE_URL");
  const name = `e2e_${randomBytes(8).toString("hex")}`;
  const sql = (statement) => run("psql", ["--no-psqlrc", "--command", statement, server]);
  await sql(`CREATE DATABASE ${name}`);
  defer(t, () => sql(`DROP DATABASE ${name} WITH (FORCE)`));

  const database = new URL(server);
  database.pathname = `/${name}`;
  // Limits are counted by address and by email, which all tests have in common.
  const password = randomBytes(12).toString("hex");
  const redis = await startRedis(t, ["--save", "", "--requirepass", password]);
  return { DATABASE_URL: database.href, REDIS_URL: `redis://:${password}@127.0.0.1:${redis.port}` };
}

/** Each way to store things, as a function from a test to a gateway's environment. */
export const STORAGES = {
  SQLite: async () => ({}),
  "PostgreSQL with Redis": postgresWithRedis,
};
