// What a process has used, from /proc.

import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

const MICROS_PER_TICK = 1e6 / Number(execFileSync("getconf", ["CLK_TCK"]));

function stat(pid) {
  const line = readFileSync(`/proc/${pid}/stat`, "utf8");
  // The second field is the program's name, which may hold spaces.
  const fields = line.slice(line.lastIndexOf(")") + 2).split(" ");
  const micros = (at) => (Number(fields[at]) + Number(fields[at + 1])) * MICROS_PER_TICK;
  return { parent: Number(fields[1]), own: micros(11), reaped: micros(13) };
}

/** User and system time of all its threads. */
export function cpuMicros(pid) {
  return stat(pid).own;
}

/** The same with its children, alive or not. PostgreSQL has one for each connection. */
export function familyCpuMicros(pid) {
  const { own, reaped } = stat(pid);
  let total = own + reaped;
  for (const other of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      const found = stat(other);
      if (found.parent === pid) total += found.own;
    } catch (error) {
      if (!["ENOENT", "ESRCH"].includes(error.code)) throw error;
    }
  }
  return total;
}

/** In millions of bytes. */
function megabytes(pid, field) {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const [, kibibytes] = status.match(new RegExp(`^${field}:\\s+(\\d+)`, "m"));
  return (kibibytes * 1024) / 1e6;
}

export const rssMegabytes = (pid) => megabytes(pid, "VmRSS");

/** The highest RSS since the process began, as the kernel noted it. */
export const peakRssMegabytes = (pid) => megabytes(pid, "VmHWM");

export const openFiles = (pid) => readdirSync(`/proc/${pid}/fd`).length;
