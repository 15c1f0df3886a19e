import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, it, onTestFinished } from "vitest";
import { runCycle } from "../../src/app/cycle.js";
import { previewDigest } from "../../src/app/digest.js";
import { HOUR } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { createRegistry } from "../../src/config/registry.js";
import { BUILT_IN_DESTINATION_TYPES } from "../../src/destinations/index.js";
import { BUILT_IN_RULES } from "../../src/rules/index.js";
import { openRowSource } from "../../src/sources/file/index.js";
import { readState } from "../../src/state/state.js";
import { DESTINATIONS, day, memorySink, memoryStore, runs, virtualClock } from "../rig/cycle.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Loads the page's example from a temporary file, with its imports resolved from the path that the page gives it. */
async function importExample() {
  const page = readFileSync(join(ROOT, "docs/adding-a-rule.md"), "utf8");
  const [, path, code] = /Write `(src\/rules\/.*\.ts)`:\s+```ts\n([^]*?)```/.exec(page);
  const locate = (name) =>
    name.startsWith(".")
      ? resolve(ROOT, dirname(path), name.replace(/\.js$/, ".ts"))
      : createRequire(import.meta.url).resolve(name);
  const folder = mkdtempSync(join(tmpdir(), "slotwatch-rule-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "rule.ts");
  writeFileSync(
    file,
    code.replace(/(?<=from )"(.*)"/g, (_, name) => JSON.stringify(locate(name))),
  );
  return import(file);
}

it("the page's rule opens a finding, keeps its state between cycles, and closes in its own words", async () => {
  const { busyProject } = await importExample();
  const registry = createRegistry([...BUILT_IN_RULES, busyProject], BUILT_IN_DESTINATION_TYPES);
  const config = parseConfig(
    { rules: { "busy-project": { maxJobs: 2 } }, destinations: { pubsub: DESTINATIONS.pubsub } },
    { registry },
  );
  // One job a day, but four on Wednesday and three on Thursday.
  const rows = Object.entries({ a: ".......", b: "  ..", c: "  ..", d: "  ." }).flatMap(([name, pattern]) =>
    runs(name, pattern, { total_slot_ms: 10 * HOUR }),
  );
  const [store, clock] = [memoryStore(), virtualClock()];
  const topic = memorySink(200, 0, clock);
  /** Each cycle reads the rows from their start, as overlapping exports do. */
  async function cycle(days) {
    const source = await openRowSource(rows, config);
    const sinks = new Map([["pubsub", topic]]);
    expect(await runCycle(config, { source, store, sinks, clock, nowMs: day(days) })).toMatchObject({
      ok: true,
      warnings: [],
    });
    const { ledger } = (await readState(store)).state.engine;
    return ledger.entries().find(({ finding }) => finding.rule === "busy-project");
  }

  expect(await cycle(2)).toBeUndefined();
  expect(await cycle(3)).toMatchObject({
    finding: { status: "open", title: "project shop runs 4 jobs a day" },
    state: { peakJobs: 4 },
  });
  // The rule reads only Thursday's total here, so Wednesday's peak can have come only from the stored state.
  expect((await cycle(4)).finding).toMatchObject({
    title: "project shop runs 3 jobs a day",
    summary: "That was on Thu 5 Mar. Its peak is 4.",
  });
  await cycle(5);
  expect((await cycle(7)).finding.status).toBe("resolved");

  const events = topic.notices.map(({ event }) => `${event.finding.rule} ${event.type}`);
  expect(events).toEqual(["busy-project opened", "busy-project resolved"]);
  const { text } = await previewDigest(config, store, day(7));
  expect(text).toContain("project shop ran too many jobs from Wed 4 Mar to Thu 5 Mar");
});
