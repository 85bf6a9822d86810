// What all parts share: their sizes, and how their Postern is configured.

import { options } from "../harness/options.mjs";
import { rules } from "../harness/rules.mjs";
import { startUpstream } from "../harness/servers.mjs";

/** A size or a number of seconds under BENCH_SCALE. */
export const scaled = (full, least = 1) => Math.max(least, Math.round(full * options.scale));

/** The options for `startPostern` that every part begins with. */
export const COMPANY = {
  rule: rules(2),
  consent: { write: true },
  settings: {
    "audit.recordReads": true,
    // Postern's own default holds, since it decides whose calls a stuck upstream can crowd out.
    "integrations.maxCallsInFlight": undefined,
    "integrations.writeCallsPerMinute": 1_000_000,
  },
};

/** The name begins with `upstream_`, so the two conditions among the rules bear on its tools too. */
export const SECOND = "upstream_second";

/** Starts company/upstream.mjs, and returns its entry for the catalog. */
export async function startSecondUpstream(t) {
  const { mcpUrl } = await startUpstream(t, "company/upstream.mjs");
  return { name: SECOND, url: mcpUrl };
}

/** How many calls are stuck at that upstream, and how many writes have reached it. */
export async function countsOf(upstream) {
  const response = await fetch(new URL("/counts", upstream.url));
  return response.json();
}
