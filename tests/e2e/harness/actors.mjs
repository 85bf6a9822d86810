// Steps that do what a test tells them, at the moment when it tells them.

import { once } from "node:events";
import net from "node:net";
import { createInterface } from "node:readline";

import { listen, PATIENCE_MS, waitFor } from "./lifetime.mjs";
import { script } from "./runs.mjs";

/** `command` is for an agent, and `shellStep` has the keys that make a shell step an actor. */
export async function startActors(t) {
  const waiting = [];
  const sockets = [];
  const server = net.createServer({ noDelay: true }, (socket) => {
    sockets.push(socket);
    const lines = createInterface(socket).on("error", () => {});
    lines.once("line", (encodedPrompt) => {
      waiting.push({
        prompt: Buffer.from(encodedPrompt, "base64").toString(),
        /** Runs shell commands in the step, and waits for them. */
        async run(commands) {
          socket.write(`${commands}\0`);
          await once(lines, "line", { signal: AbortSignal.timeout(PATIENCE_MS) });
        },
        /** Runs the step's last commands. The step succeeds unless they fail. */
        finish(commands = "") {
          socket.write(`${commands}\nexit\0`);
        },
      });
    });
  });
  const command = script("actor", await listen(t, server));
  return {
    command,
    shellStep: { shell: command.join(" "), mounts: [command[0]] },
    /** Ends every step, now and later. A gateway that is stopped would wait for them. */
    dismiss() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
    /** The next step to begin whose prompt has this text. */
    next: (text) =>
      waitFor(`a step with "${text}" in its prompt`, () => {
        const index = waiting.findIndex(({ prompt }) => prompt.includes(text));
        return index >= 0 && waiting.splice(index, 1)[0];
      }),
  };
}
