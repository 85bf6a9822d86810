// Runs one mode of the benchmark. scripts/bench starts it, with PostgreSQL and the binaries ready.

import os from "node:os";

import { runAndExit } from "./harness/exit.mjs";
import { options } from "./harness/options.mjs";
import { paragraph } from "./harness/report.mjs";

const mode = await import(`./modes/${process.argv[2]}.mjs`);
paragraph(
  `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, shared by the servers, ` +
    `PostgreSQL and the load. Load average at the start ${os.loadavg()[0].toFixed(1)}. ` +
    `Node ${process.versions.node}. MCP ${options.protocol}.`,
);
runAndExit(mode.default);
