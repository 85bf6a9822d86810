// Rows that would take too long to make through Postern itself.

import pg from "pg";

export const STORED_RUNS = 1000;

export async function query(url, sql, values) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql, values)).rows;
  } finally {
    await client.end();
  }
}

/** Adds `count` copies of the only user, password and all, and returns them. */
export function addUsers(url, count) {
  return query(
    url,
    `INSERT INTO users (id, email, role, status, password_hash)
     SELECT gen_random_uuid(), 'user' || n || '@bench.test', role, status, password_hash
     FROM users, generate_series(2, $1::int + 1) n RETURNING id, email`,
    [count],
  );
}

/** Copies the only user until there are `count`. It comes first. */
export async function copyUser(url, count) {
  const first = await query(url, "SELECT id, email FROM users");
  const copies = await addUsers(url, count - 1);
  return [...first, ...copies];
}

/** Runs that have ended, a minute apart. They are recent, so that no retention removes them. */
export async function addRuns(url, user, repository) {
  const now = Math.floor(Date.now() / 1000) * 1000;
  await query(
    url,
    // With 123 ms, Rust, JavaScript and Python all spell a time alike.
    `INSERT INTO runs (id, request_id, ticket, repository, user_id, template, status, started_at,
       ended_at, cost_micros, fingerprint, progress)
     SELECT gen_random_uuid(), gen_random_uuid(), 'PROJ-' || n, $1, $2, 'ticket-to-pr', 'SUCCESS',
       $3::bigint - n * 60000, $3::bigint - n * 60000 + 30000, n * 1250, '', '{}'
     FROM generate_series(1, $4::int) n`,
    [repository, user.id, now + 123, STORED_RUNS],
  );
  await query(
    url,
    `INSERT INTO run_counts (repository, status, amount)
     SELECT repository, status, COUNT(*) FROM runs GROUP BY 1, 2`,
  );
}

/** Adds users, each with a client, a consent and a grant like a real one, up to `total`. */
export async function fillUsers(url, total) {
  await query(
    url,
    `WITH filler AS MATERIALIZED (
       SELECT n, gen_random_uuid() AS user_id, gen_random_uuid() AS consent_id,
         gen_random_uuid()::text AS client_id
       FROM generate_series((SELECT COUNT(*) FROM users) + 1, $1::bigint) n
     ), model AS MATERIALIZED (
       SELECT g.generation, g.scope, g.created_at, c.endpoint, c.access, k.name, k.redirect_uris,
         u.role, u.status
       FROM grants g JOIN consents c ON c.id = g.consent_id JOIN clients k ON k.id = c.client_id
       JOIN users u ON u.id = c.user_id LIMIT 1
     ), new_users AS (
       INSERT INTO users (id, email, role, status)
       SELECT user_id, 'filler' || n || '@bench.test', role, status FROM filler, model
     ), new_clients AS (
       INSERT INTO clients (id, name, redirect_uris, disabled, created_at, device, signed_in)
       SELECT client_id, name, redirect_uris, false, created_at, false, true FROM filler, model
     ), new_consents AS (
       INSERT INTO consents (id, user_id, client_id, endpoint, access, generation)
       SELECT consent_id, user_id, client_id, endpoint, access, generation FROM filler, model
     )
     INSERT INTO grants (id, consent_id, generation, scope, revoked, created_at)
     SELECT gen_random_uuid(), consent_id, generation, scope, false, created_at FROM filler, model`,
    [total],
  );
}

/** Does now what autovacuum would otherwise do in the middle of a run. */
export function settle(url) {
  return query(url, "VACUUM ANALYZE");
}
