// What 200 rules and the recording of reads add to a relayed call.

import assert from "node:assert/strict";

import { measure, METHOD } from "../harness/load.mjs";
import { startPostern } from "../harness/postern.mjs";
import { columns, figure, paragraph, signed, table } from "../harness/report.mjs";
import { query } from "../harness/rows.mjs";
import { RULES, rules } from "../harness/rules.mjs";
import { aim, WORKLOADS } from "../harness/workloads.mjs";

const SET_UPS = {
  "No rule, reads not recorded": { rule: [], recordsReads: false },
  "The same again, which shows the error": { rule: [], recordsReads: false },
  "No rule, reads recorded": { rule: [], recordsReads: true },
  "200 rules, 2 of them conditions on this tool, reads recorded": { rule: rules(2), recordsReads: true },
  "200 conditions on this tool, reads recorded": { rule: rules(RULES), recordsReads: true },
};

export default async function measureRules(t) {
  const workload = WORKLOADS.execute_tools;
  const contenders = {};
  const databases = {};
  // One Postern for each, so that their runs can alternate.
  for (const [index, [title, { rule, recordsReads }]] of Object.entries(SET_UPS).entries()) {
    const settings = { "audit.recordReads": recordsReads };
    const postern = await startPostern(t, { name: `postern_${index}`, rule, settings });
    contenders[title] = () => aim(workload, postern, postern);
    databases[title] = postern.database;
  }
  const results = Object.entries(await measure(contenders));
  const [[, plain]] = results;

  const rows = [];
  for (const [title, result] of results) {
    const [{ reads }] = await query(databases[title], "SELECT COUNT(*)::int AS reads FROM audit WHERE is_read");
    assert.equal(reads > result.calls, SET_UPS[title].recordsReads);
    const added = `${signed((result.cpu / plain.cpu - 1) * 100, 1)}%`;
    rows.push({ With: title, ...columns(result), "Rows of reads": figure(reads), "Added CPU": added });
  }
  paragraph(METHOD);
  table(workload.title, rows);
}
