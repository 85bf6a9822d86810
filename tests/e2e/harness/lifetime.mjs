// Everything that the harness starts takes a test's context and ends with that test.

import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import net from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

/** Bounds a hang. It is generous, so that a busy machine never decides a result. */
export const PATIENCE_MS = 60_000;

/** The blocks end below 32768, where Linux begins to hand out ports. */
const FIRST_PORT = 20_000;
const BLOCK_PORTS = 50;
const BLOCKS = 250;
const MOST_PORT_TRIES = 1000;

const stacks = new WeakMap();
const unusedPorts = [];

/** Like `t.after`, but last in, first out: a gateway must stop before its database is dropped. */
export function defer(t, cleanUp) {
  if (!stacks.has(t)) {
    stacks.set(t, []);
    t.after(async () => {
      const errors = [];
      for (const step of stacks.get(t).reverse()) {
        try {
          await step();
        } catch (error) {
          errors.push(error);
        }
      }
      if (errors.length > 0) throw new AggregateError(errors, errors.join("\n"));
    });
  }
  stacks.get(t).push(cleanUp);
}

export async function tempDir(t) {
  const dir = await mkdtemp(path.join(tmpdir(), "postern-e2e-"));
  // A killed Chromium's helpers write to its profile for a moment longer.
  defer(t, () => rm(dir, { recursive: true, force: true, maxRetries: 10 }));
  return dir;
}

/** Puts a TCP or HTTP server on a free loopback port, and returns the port. */
export async function listen(t, server) {
  const sockets = new Set();
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.on("close", () => sockets.delete(socket));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/**
 * A port for a program that must be told its port before it starts.
 *
 * Nothing else may take it meanwhile. So it lies below those that the kernel hands out, in a block
 * that this process has claimed from the other test files by listening on the block's first port.
 */
export async function freePort() {
  for (let tries = 0; tries < MOST_PORT_TRIES; tries++) {
    if (unusedPorts.length === 0) await claimBlock();
    const port = unusedPorts.pop();
    const probe = port && (await tryListen(port));
    if (probe) {
      await once(probe.close(), "close");
      return port;
    }
  }
  throw new Error(`No port from ${FIRST_PORT} on is free`);
}

async function claimBlock() {
  const first = FIRST_PORT + randomInt(BLOCKS) * BLOCK_PORTS;
  const claim = await tryListen(first);
  if (!claim) return;
  claim.unref();
  for (let offset = 1; offset < BLOCK_PORTS; offset++) unusedPorts.push(first + offset);
}

/** A server on this port, or nothing if the port is taken. */
async function tryListen(port) {
  const server = net.createServer();
  try {
    await once(server.listen(port, "127.0.0.1"), "listening");
    return server;
  } catch (error) {
    if (error.code !== "EADDRINUSE") throw error;
  }
}

/** Polls until `probe` gives something truthy, and returns that. An exception is not retried. */
export async function waitFor(what, probe, patienceMs = PATIENCE_MS) {
  const deadline = Date.now() + patienceMs;
  while (Date.now() < deadline) {
    const value = await probe();
    if (value) return value;
    await sleep(50);
  }
  throw new Error(`Gave up waiting for ${what}`);
}
