// The SQL that makes up an audit log. It is the same for both databases, apart from `dialect`.
//
// Of 100 rows, 2 are sign-ins and the rest are calls. Of the calls, 80% are reads, 3% are refused and
// 2% fail. A few of the 5,000 people, 3,000 tools and 8 apps account for much, and most for little.

import { NOUNS, SERVICES } from "./samples.mjs";

/** The rows are spread evenly over this many days, all within the default retention of reads. */
export const DAYS = 28;
export const DAY_MS = 86_400_000;

const PEOPLE = 5000;
const APPS = ["Claude Code", "Cursor", "VS Code", "Codex", "Claude", "Gemini CLI", "Windsurf", "Cline"];
const READING_VERBS = ["get", "list", "search"];
const WRITING_VERBS = ["create", "update", "delete"];

/** Values that many rows have. */
export const COMMON = { actor: "person0@bench.test", integration: SERVICES[0], action: "_get_", app: APPS[0] };

/** Values that only `RARE_ROWS` rows have, which are spread over the whole log. */
export const RARE = {
  actor: "auditor@bench.test",
  integration: "mainframe",
  action: "mainframe_reconcile_ledger",
  app: "Night batch",
  target: "ledger-of-1999",
};
export const RARE_ROWS = 20;

/** A number from 0 to `count - 1`. A higher `skew` favours the low ones. Each draw needs its own prime. */
function draw(prime, count, skew = 1) {
  const even = `(n * 6007 % ${prime})`;
  return `(${Array(skew).fill(even).join(" * ")} * ${count} / ${prime ** skew})`;
}

function choose(index, texts) {
  const branches = texts.map((text, place) => `WHEN ${place} THEN '${text}'`);
  return `CASE ${index} ${branches.join(" ")} END`;
}

const uuid = (kind) => `'${kind}0000000-0000-4000-8000-' || (100000000000 + person)`;

/** A member of the entry's JSON, which is left out if its value is null. */
const textMember = (name, value) => `COALESCE(',"${name}":"' || ${value} || '"', '')`;
const numberMember = (name, value) => `COALESCE(',"${name}":' || ${value}, '')`;

function entry(dialect) {
  return [
    `'{"at":"' || ${dialect.isoTime("at")} || '"'`,
    textMember("actor", "actor"),
    textMember("user", uuid(1)),
    textMember("action", "action"),
    textMember("credential", uuid(2)),
    textMember("clientId", uuid(3)),
    textMember("clientName", "app"),
    textMember("inputDigest", "'47DEQpj8HBSaTImW5JCeuQeRkm5NMpJ' || (100000000000 + n)"),
    numberMember("status", "status"),
    `',"code":' || COALESCE('"' || code || '"', 'null')`,
    `',"workRequest":null,"target":' || COALESCE('"' || target || '"', 'null')`,
    textMember("integration", "integration"),
    `CASE WHEN is_read THEN ',"read":true' ELSE '' END`,
    numberMember("durationMs", "duration_ms"),
    textMember("rule", "rule"),
    "'}'",
  ].join(" || ");
}

/** The random choices for row `n`. */
function draws({ rows, beganAt }) {
  const rareEvery = Math.floor(rows / RARE_ROWS);
  return {
    n: "n",
    at: `${beganAt} + n * ${DAYS * DAY_MS} / ${rows}`,
    is_rare: `n % ${rareEvery} = 0`,
    is_sign_in: `n % ${rareEvery} <> 0 AND ${draw(10_007, 100)} < 2`,
    reads: `${draw(10_009, 100)} < 80`,
    luck: draw(10_037, 100),
    person: draw(10_039, PEOPLE, 3),
    service: choose(draw(10_061, SERVICES.length, 2), SERVICES),
    noun: choose(draw(10_067, 20, 2), NOUNS.slice(0, 20)),
    verb: draw(10_069, READING_VERBS.length),
    client: choose(draw(10_079, APPS.length, 2), APPS),
    millis: `5 + ${draw(10_091, 3000, 3)}`,
  };
}

/** What those choices make of the row. A column of the table that has one of these names gets its value. */
const FACTS = {
  n: "n",
  person: "person",
  at: "at",
  actor: `CASE WHEN is_rare THEN '${RARE.actor}' ELSE 'person' || person || '@bench.test' END`,
  action: `CASE WHEN is_rare THEN '${RARE.action}' WHEN is_sign_in THEN 'user.sign-in'
    WHEN reads THEN service || '_' || ${choose("verb", READING_VERBS)} || '_' || noun
    ELSE service || '_' || ${choose("verb", WRITING_VERBS)} || '_' || noun END`,
  integration: `CASE WHEN is_rare THEN '${RARE.integration}' WHEN NOT is_sign_in THEN service END`,
  app: `CASE WHEN is_rare THEN '${RARE.app}' ELSE client END`,
  target: `CASE WHEN is_rare THEN '${RARE.target}' WHEN is_sign_in THEN 'Firefox on Linux' END`,
  is_read: "reads AND NOT is_sign_in",
  refused: "luck < 5 AND NOT is_sign_in",
  status: "CASE WHEN is_sign_in OR luck >= 5 THEN 200 WHEN luck < 3 THEN 403 ELSE 502 END",
  code: "CASE WHEN is_sign_in THEN NULL WHEN luck < 3 THEN 'DENIED' WHEN luck < 5 THEN 'UPSTREAM_FAILED' END",
  rule: "CASE WHEN luck < 3 AND NOT is_sign_in THEN 'rule-' || luck END",
  duration_ms: "CASE WHEN luck >= 3 AND NOT is_sign_in THEN millis END",
};

/** `times` is null in every row but those that sum up a flood of refusals. */
export const KNOWN_COLUMNS = ["id", "entry", "times", ...Object.keys(FACTS)];

/** The limit and offset keep a database from merging the levels, which would repeat their work. */
function select(expressions, from, rows) {
  const named = Object.entries(expressions).map(([name, value]) => `${value} AS ${name}`);
  return `SELECT ${named.join(", ")} FROM (${from}) given LIMIT ${rows} OFFSET 0`;
}

/** Inserts the rows `first` to `last` of a log of `log.rows`, whose ids follow `log.lastId`. */
export function insertRows(dialect, columns, log, first, last) {
  const drawn = select(draws(log), dialect.series(first, last), log.rows);
  const facts = select(FACTS, drawn, log.rows);
  const computed = { id: `${log.lastId} + n`, entry: entry(dialect), times: "NULL" };
  const values = columns.map((column) => computed[column] ?? column);
  return `INSERT INTO audit (${columns.join(", ")}) SELECT ${values.join(", ")} FROM (${facts}) facts`;
}
