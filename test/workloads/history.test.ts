import fc from "fast-check";
import { expect, it } from "vitest";
import { calendarIn } from "../../src/base/calendar.js";
import { DAY, HOUR, MINUTE, floorTo } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { advance } from "../../src/engine/advance.js";
import { emptyState } from "../../src/engine/state.js";
import { openRowSource } from "../../src/sources/file/index.js";
import { newState } from "../../src/state/contents.js";
import { decodeRecord, encodeMain, encodeParts } from "../../src/state/format/codec.js";
import { usageByWorkload } from "../../src/usage/usage.js";
import { packFigure, unpackFigure } from "../../src/workloads/history/packed-runs.js";
import { readPastRuns } from "../../src/workloads/history/past-runs.js";
import { listStubs } from "../../src/workloads/stubs.js";
import { cycle, jobOn, play, reread } from "../rig/engine.js";
import { START } from "../rig/jobs.js";
import { row } from "../rig/rows.js";

const config = parseConfig({});
const UTC = calendarIn("UTC");
const END = START + 16 * DAY;
const QUERIES = ["SELECT a FROM raw.one", "SELECT b FROM raw.two", "INSERT marts.three SELECT c FROM raw.three"];

/** Bursts, so that some hours and days hold more runs than are kept. */
const bursts = fc.array(
  fc.record({
    query: fc.constantFrom(...QUERIES),
    minute: fc.nat(15 * 24 * 60),
    count: fc.constantFrom(1, 1, 1, 4, 12),
    gap: fc.constantFrom(0, 3, 50),
    slotMs: fc.integer({ min: 1, max: 1e8 }),
    failed: fc.constantFrom(false, false, false, true),
  }),
  { minLength: 1, maxLength: 50, size: "max" },
);

const runsOf = (list) =>
  list.flatMap(({ query, minute, count, gap, slotMs, failed }, i) =>
    Array.from({ length: count }, (_, n) => ({
      id: `job_${i}_${n}`,
      query,
      endedMs: START + (minute + n * gap) * MINUTE,
      slotMs: slotMs + n,
      failed,
    })),
  );

const jobsOf = (list) =>
  runsOf(list).map(({ failed, endedMs, ...run }) =>
    jobOn(0, (endedMs - START) / HOUR, {
      ...run,
      destination: undefined,
      error: failed ? { kind: "memory" } : undefined,
    }),
  );

const rowsOf = (list) =>
  runsOf(list).map(({ id, query, endedMs, slotMs, failed }) =>
    row({
      job_id: id,
      query,
      end_time: endedMs,
      total_slot_ms: slotMs,
      error_result: failed ? { reason: "resourcesExceeded", message: "Resources exceeded" } : null,
    }),
  );

/** All that is kept of the runs: each statement's, and the stubs that one-offs leave. */
const stored = ({ statements, stubs }) => ({
  runs: Object.fromEntries(
    Array.from(statements, ([id, { history }]) => [id, readPastRuns(history, id).runs(Infinity)]),
  ),
  stubs: Object.fromEntries(
    [...stubs.values()].flatMap((own) => Array.from(listStubs(own), (stub) => [stub[0], stub])),
  ),
});

const totalOf = (state, figure) =>
  [...usageByWorkload(state, UTC, { onDemandUsdPerTib: 6.25 })]
    .flatMap(({ days }) => days)
    .reduce((sum, { totals }) => sum + totals[figure], 0);

function reloaded(engine) {
  const copy = newState();
  const [, ...main] = encodeMain({ ...newState(), engine }, { sequence: 1, parts: {} });
  const parts = encodeParts(engine).flatMap(([, records]) => [...records]);
  for (const record of [...main, ...parts]) decodeRecord(copy, JSON.parse(JSON.stringify(record)));
  return copy.engine;
}

async function fromRows(rows) {
  const state = emptyState();
  const source = await openRowSource(rows, config);
  for (const feed of source.feeds)
    for await (const { batch } of feed.read(undefined, END)) advance(state, batch, config);
  await source.close();
  return state;
}

it("the order of rows and their repeats never change the runs stored", async () => {
  const disordered = bursts.map(rowsOf).chain((rows) =>
    fc
      .subarray(rows)
      .map((repeats) => [...rows, ...repeats])
      .chain((all) => fc.tuple(fc.constant(rows), fc.shuffledSubarray(all, { minLength: all.length }))),
  );
  await fc.assert(
    fc.asyncProperty(disordered, async ([rows, shuffled]) => {
      const [plain, mixed] = [await fromRows(rows), await fromRows(shuffled)];
      expect(stored(mixed)).toEqual(stored(plain));
      expect(totalOf(mixed, "jobs")).toBe(rows.length);
    }),
    { seed: 11, numRuns: 25 },
  );
});

it("how the history is cut into cycles, with an hour read again and the state stored between, never changes them", () => {
  const cuts = fc.uniqueArray(fc.integer({ min: 1, max: 16 * 24 * 60 - 1 }), { maxLength: 60, size: "max" });
  fc.assert(
    fc.property(bursts.map(jobsOf), cuts, (jobs, minutes) => {
      const whole = emptyState();
      cycle(whole, jobs, START, END, config);
      let [state, lastMs] = [emptyState(), START];
      for (const untilMs of [...minutes.sort((a, b) => a - b).map((minute) => START + minute * MINUTE), END]) {
        reread(state, jobs, floorTo(lastMs, HOUR) - HOUR, untilMs, config);
        [state, lastMs] = [reloaded(state), untilMs];
      }
      expect(stored(state)).toEqual(stored(whole));
      expect(totalOf(state, "slotMs")).toBe(jobs.reduce((sum, { slotMs }) => sum + slotMs, 0));
    }),
    { seed: 12, numRuns: 60 },
  );
});

it("takes in a late row when its hour is read again", () => {
  const [early, late] = [jobOn(0, 3.1), jobOn(0, 3.9)];
  const state = emptyState();
  reread(state, [early], START, START + 4 * HOUR, config);
  reread(state, [early, late], START + 3 * HOUR, START + 5 * HOUR, config);
  expect(Object.values(stored(state).runs)[0].map(({ jobId }) => jobId)).toEqual([early.id, late.id]);
  expect(totalOf(state, "jobs")).toBe(2);
});

it("keeps a bounded history of a frequent statement, and a baseline for a monthly one", () => {
  const runCount = (jobs) => Object.values(stored(play(jobs).state).runs)[0].length;
  const frequent = (days) => Array.from({ length: days * 48 }, (_, n) => jobOn(0, n / 2));
  expect(runCount(frequent(50))).toBeLessThan(220);
  expect(runCount(frequent(70))).toBe(runCount(frequent(50)));
  expect(runCount(Array.from({ length: 10 }, (_, month) => jobOn(30 * month, 3)))).toBe(10);
});

it("leaves a stub of a one-off query for eight days, and keeps its cost", () => {
  const after = (days) => play([jobOn(0, 3, { slotMs: 1234, destination: undefined })], { days }).state;
  expect([after(2).statements.size, after(2).stubs.size, after(10).stubs.size]).toEqual([0, 1, 0]);
  expect(totalOf(after(10), "slotMs")).toBe(1234);
});

it("packs a figure to three significant digits, and keeps a missing one missing", () => {
  fc.assert(
    fc.property(fc.maxSafeNat(), (figure) => Math.abs(unpackFigure(packFigure(figure)) - figure) <= 0.005 * figure),
    { seed: 13 },
  );
  expect([undefined, 0, 999, 1000].map((figure) => unpackFigure(packFigure(figure)))).toEqual([
    undefined,
    0,
    999,
    1000,
  ]);
});
