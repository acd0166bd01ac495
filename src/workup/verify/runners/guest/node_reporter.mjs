// A reporter for `node --test`. It writes the same journal as journal.py.
import { appendFileSync, readFileSync } from "node:fs";
import { relative, resolve } from "node:path";

const plan = JSON.parse(readFileSync(new URL("plan.json", import.meta.url)));
const append = (event) => appendFileSync(plan.events, JSON.stringify(event) + "\n");

export default async function* report(events) {
  const names = [];
  const printed = new Map();
  append({ kind: "start" });
  for await (const { type, data } of events) {
    if (!data.file) continue;
    const path = resolve(data.file.replace(/^file:\/\//, ""));
    const unit = relative(plan.root, path);
    if (type === "test:stderr") printed.set(unit, ((printed.get(unit) ?? "") + data.message).slice(-8000));
    if (type === "test:start") names.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;

    const { error, duration_ms, type: kind } = data.details;
    const text = String(error?.cause?.stack ?? error?.message ?? "");
    if (data.nesting === 0) append({ kind: "unit", unit, seconds: duration_ms / 1000, calls: {} });
    if (data.nesting === 0 && resolve(data.name) === path) {
      // The file itself is reported when it crashes, and when it holds no test.
      if (error) append({ kind: "test", test: unit, unit, outcome: "error", text: printed.get(unit) ?? text });
    } else if (kind !== "suite" || (error && error.failureType !== "subtestsFailed")) {
      const test = `${unit}::${[...names.slice(0, data.nesting), data.name].join(" > ")}`;
      const never = kind === "suite" || ["hookFailed", "cancelledByParent"].includes(error?.failureType);
      const failed = never ? "error" : "failed";
      const outcome = data.skip || data.todo ? "skipped" : error ? failed : "passed";
      append({ kind: "test", test, unit, outcome, text });
    }
  }
  append({ kind: "end" });
}
