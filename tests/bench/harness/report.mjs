// Markdown on standard output, and progress on standard error.

export const progress = (text) => console.error(`bench: ${text}`);
export const paragraph = (text) => console.log(`${text}\n`);

export function figure(value, digits = 0) {
  const places = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return value.toLocaleString("en-US", places);
}

export const signed = (value, digits) => `${value < 0 ? "" : "+"}${figure(value, digits)}`;

/** Each row is an object whose keys are the column headings. `alignment` is for all but the first. */
export function table(title, rows, alignment = "--:") {
  const headings = Object.keys(rows[0]);
  const line = (cells) => `| ${cells.join(" | ")} |`;
  const rule = `|---|${`${alignment}|`.repeat(headings.length - 1)}`;
  paragraph(`### ${title}`);
  paragraph([line(headings), rule, ...rows.map((row) => line(Object.values(row)))].join("\n"));
}

/** The columns for one result of `measure`. */
export function columns(result) {
  return {
    "CPU µs/call": figure(result.cpu, 1),
    "Range of runs": result.cpuRange.map((cpu) => figure(cpu)).join("–"),
    "Calls/s": figure(result.rate),
    "p50 ms": figure(result.p50, 2),
    "p99 ms": figure(result.p99, 2),
    "RSS MB": figure(result.rss, 1),
    "PostgreSQL µs/call": figure(result.databaseCpu),
  };
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)];
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}
