// Ends the process, and all that it started, when its work is done, fails or is interrupted.

import os from "node:os";

/** Runs `work` with a context for the harness. `onFailure` is told of the first error only. */
export function runAndExit(work, onFailure) {
  // The end-to-end harness ties what it starts to a test's context. This stands in for one.
  const cleanUps = [];
  const t = { name: "bench", after: (cleanUp) => cleanUps.push(cleanUp) };

  let ending;
  function end(status) {
    ending ??= Promise.all(cleanUps.map((cleanUp) => cleanUp()))
      .catch((error) => console.error(error))
      .then(() => process.exit(status));
  }

  function fail(error) {
    // Calls that are cut off by the clean-up fail too, and would bury the cause.
    if (ending) return;
    console.error(error, "\nThe servers' logs are in tests/bench/logs.");
    onFailure?.(error);
    end(1);
  }

  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.on(signal, () => end(128 + os.constants.signals[signal]));
  }
  process.on("uncaughtException", fail);
  work(t).then(() => end(0), fail);
}
