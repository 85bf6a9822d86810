// The BENCH_ variables. `scripts/bench --help` describes them.

function refuse(name, wanted) {
  console.error(`bench: ${name} must be ${wanted}.`);
  process.exit(2);
}

function count(name, usual, most) {
  const value = Number(process.env[name] || usual);
  if (!Number.isInteger(value) || value < 1 || value > most) refuse(name, `from 1 to ${most}`);
  return value;
}

function share(name) {
  const value = Number(process.env[name] || 1);
  if (!(value > 0 && value <= 1)) refuse(name, "above 0 and at most 1");
  return value;
}

function some(name, all) {
  const chosen = process.env[name] ? process.env[name].split(",") : all;
  if (!chosen.every((one) => all.includes(one))) refuse(name, `among ${all.join(",")}`);
  return all.filter((one) => chosen.includes(one));
}

function oneOf(name, all) {
  const chosen = process.env[name] || all[0];
  if (!all.includes(chosen)) refuse(name, all.join(" or "));
  return chosen;
}

export const MODERN = "2026-07-28";

export const options = {
  // A run must end well within the ten minutes of a token for /api/v1/mcp.
  seconds: count("BENCH_SECONDS", 5, 300),
  rounds: count("BENCH_ROUNDS", 3, 100),
  users: count("BENCH_USERS", 200, 1000),
  protocol: oneOf("BENCH_PROTOCOL", [MODERN, "2025-11-25"]),
  servers: some("BENCH_ONLY", ["postern", "typescript", "fastmcp", "floor"]),
  workloads: some("BENCH_WORKLOADS", [
    "whoami",
    "whoami-many",
    "tools/list",
    "list_runs",
    "execute_tools",
  ]),
  streams: count("BENCH_STREAMS", 2000, 15_000),
  soakSeconds: count("BENCH_SOAK_SECONDS", 600, 86_400),
  soakRate: count("BENCH_SOAK_RATE", 200, 5000),
  parts: some("BENCH_PARTS", ["relay", "replies", "tools", "isolation", "audit", "people"]),
  scale: share("BENCH_SCALE"),
};
