import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { calendarIn } from "../../src/base/calendar.js";
import { HOUR } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { emptyState } from "../../src/engine/state.js";
import { decodeRow } from "../../src/sources/row/index.js";
import { encodeStatement } from "../../src/state/format/statement-codec.js";
import { STATE_NAME, readState } from "../../src/state/state.js";
import { ALL_DAYS, readCostRows } from "../../src/usage/cost-rows.js";
import { sumTotals } from "../../src/workloads/history/totals.js";
import { daysOf } from "../../src/workloads/workload.js";
import { memoryStore } from "../rig/cycle.js";
import { cycle, reread } from "../rig/engine.js";
import { range, timeOf } from "../rig/histories.js";
import { load } from "../rig/pipelines.js";

test("loads that format 2 counted together are not counted again when their hours are read again", async () => {
  const [config, calendar] = [parseConfig({}), calendarIn("UTC")];
  const jobs = range(20).map((i) => ({ ...decodeRow(load(timeOf(0, i / 2), `raw.t${i % 3}`)), region: "us" }));
  const [{ project, region, principal, reservation }] = jobs;
  // A type that is not known still goes to the stand-in that format 2 had for loads.
  const old = emptyState();
  const others = jobs.map((job) => ({ ...job, type: "OTHER" }));
  cycle(old, others, 0, timeOf(0, 5) + HOUR / 4, config);
  const statement = encodeStatement([...old.statements.values()][0]);
  const hours = statement.hours.map(({ totals, ...hour }) => ({
    ...hour,
    shares: [{ principal, reservation, totals }],
  }));
  const records = [
    { format: "slotwatch-state", version: 2 },
    ["statement", { ...statement, hours }],
    ...Array.from(old.read, (span) => ["read", ...span]),
    ["end", 0],
  ];
  const store = memoryStore();
  await store.write(STATE_NAME, gzipSync(records.map((record) => `${JSON.stringify(record)}\n`).join("")), undefined);

  const { engine } = (await readState(store, { settings: config })).state;
  reread(engine, jobs, timeOf(0, 4), timeOf(0, 11), config, { scope: { project, region } });
  const days = [...engine.statements.values()].flatMap((one) => daysOf(one, calendar));
  const jobsIn = (rows) => sumTotals(rows.map(({ totals }) => totals)).jobs;
  expect([days, readCostRows(engine.usage, ALL_DAYS, config)].map(jobsIn)).toEqual([20, 20]);
});
