// Runs one scenario of one part. The mode `company` forks it, and is sent the figures.

import { runAndExit } from "../harness/exit.mjs";
import { reportFailure } from "./figures.mjs";

const [part, title] = process.argv.slice(2);
const { default: scenarios } = await import(`./parts/${part}.mjs`);
runAndExit(scenarios[title], reportFailure);
