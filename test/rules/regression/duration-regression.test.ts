import { describe, expect, it } from "vitest";
import { HOUR, MINUTE } from "../../../src/base/units.js";
import { jobOn, play, repeat } from "../../rig/engine.js";
import { stage } from "../../rig/jobs.js";

/** A job that is created at 03:00, queues, waits for slots, and then works. Times are in minutes. */
function runOn(day, { queued = 0, waited = 0, worked = 10, hasPlan = true, ...overrides }) {
  const job = jobOn(day, 3);
  const startMs = job.createdMs + queued * MINUTE;
  const endMs = startMs + Math.round((waited + worked * (1 + 0.04 * Math.sin(day * day))) * MINUTE);
  const stages = [stage({ name: "S00: Sort", startMs, endMs, waitMsAvg: waited * MINUTE })];
  return { ...job, startedMs: startMs, endedMs: endMs, stages: hasPlan ? stages : undefined, ...overrides };
}

const good = repeat(21, {});
const OTHER_RULES = { "hung-job": { enabled: false }, "slot-contention": { enabled: false } };
const playRuns = (runs, rules = OTHER_RULES) =>
  play(
    runs.map((run, day) => runOn(day, run)),
    { config: { rules } },
  );
const findingOf = (bad) => playRuns([...good, ...repeat(4, bad)]).events[0].finding;

it("reports the delay of a run, and no cost", () => {
  const { timeline, events } = playRuns([...good, ...repeat(9, { worked: 40 })]);
  expect(timeline).toEqual(["22 opened duration-regression"]);
  const { title, severity, impact } = events[0].finding;
  expect(title).toMatch(/^marts\.orders takes 4(\.[12])?x the time since Mon 23 Mar$/);
  expect(severity).toBe("warning");
  expect(impact).toMatchObject({ slotMsPerWeek: null, usdPerWeek: null });
  expect(impact.delayMsPerRun / (30 * MINUTE)).toBeCloseTo(1, 1);
});

describe("says where the time went", () => {
  it.each([
    ["the queue", { queued: 30 }, /^The time went to the queue \([^)]*\)\.$/, "Check what it queues behind"],
    ["slots", { waited: 30 }, /^The time went to waiting for slots \([^)]*\)\.$/, "See what else runs at that time"],
    ["one stage", { worked: 40 }, /^The time went to the stage S00: Sort /, "Compare a good run with a bad one"],
    ["two places", { queued: 20, waited: 15 }, /the queue .* and to waiting for slots/, "Check what it queues behind"],
    ["no plan", { worked: 40, hasPlan: false }, /no stage times/, "Compare a good run with a bad one"],
  ])("%s", (_, bad, explanation, fix) => {
    const finding = findingOf(bad);
    expect(finding.explanation).toMatch(explanation);
    expect(finding.fixes[0].title).toBe(fix);
  });

  it("and names an edit at the onset", () => {
    const { sql } = jobOn(0, 3, { query: "SELECT id FROM `example-shop.raw.orders` WHERE day = '' ORDER BY id" });
    expect(findingOf({ worked: 40, sql })).toMatchObject({ cause: "query-changed", stage: "S00: Sort" });
  });
});

it("resolves when the runs are quick again", () => {
  const { timeline } = playRuns([...good, ...repeat(6, { worked: 40 }), ...good]);
  expect(timeline).toEqual(["22 opened duration-regression", "29 resolved duration-regression"]);
});

it("leaves a delay that comes from more work to slot-regression, and says so", () => {
  const { timeline, suppressed } = playRuns([...good, ...repeat(4, { worked: 40, slotMs: 4 * HOUR })]);
  expect(timeline).toEqual(["22 opened slot-regression"]);
  expect(suppressed.at(-1)).toMatchObject({ rule: "duration-regression", name: "more-slot-time" });
});

it("goes on leaving it there for as long as more work explains it", () => {
  const { timeline, suppressed } = playRuns([...good, ...repeat(15, { worked: 40, slotMs: 4 * HOUR })]);
  expect(timeline).toEqual(["22 opened slot-regression"]);
  expect(new Set(suppressed.map(({ name }) => name))).toEqual(new Set(["more-slot-time"]));
});

it("lists no delay when only the slot time of a young pipeline rose", () => {
  const { timeline, suppressed } = playRuns([...good.slice(0, 4), ...repeat(6, { ...good[0], slotMs: 10 * HOUR })]);
  expect(timeline).toEqual([expect.stringContaining("opened slot-regression")]);
  expect(suppressed.filter(({ rule }) => rule === "duration-regression")).toEqual([]);
});

it("reports a delay that comes with too little more work for slot-regression", () => {
  const { timeline } = playRuns([...good, ...repeat(6, { worked: 24, slotMs: 1.4 * HOUR })]);
  expect(timeline).toEqual([expect.stringContaining("opened duration-regression")]);
});

it("still reports a later delay that more work does not explain", () => {
  const busier = repeat(8, { worked: 20, slotMs: 2 * HOUR });
  const { timeline } = playRuns([...good, ...busier, ...repeat(6, { worked: 120, slotMs: 2 * HOUR })]);
  expect(timeline.at(-1)).toBe("34 opened duration-regression");
});

it("judges by the runs since an accepted baseline, though earlier ones took longer", () => {
  const runs = [...repeat(30, { worked: 100 }), ...repeat(7, {}), ...repeat(5, { worked: 25 })];
  const jobs = runs.map((run, day) => runOn(day, run));
  const baselines = [{ match: { workload: "*" }, since: new Date(jobs[30].createdMs).toISOString() }];
  expect(play(jobs, { config: { rules: OTHER_RULES, baselines } }).timeline).toEqual(["39 opened duration-regression"]);
});

it("takes its ratio from the configuration", () => {
  const rules = { ...OTHER_RULES, "duration-regression": { minRatio: 5 } };
  expect(playRuns([...good, ...repeat(9, { worked: 40 })], rules).timeline).toEqual([]);
});

const timeout = { error: { kind: "time-limit", reason: "timeout", message: "" } };

it.each([
  ["steady runs", [...good, ...good]],
  ["one slow night", [...good, { worked: 60 }, ...good]],
  ["half as long again", [...good, ...repeat(9, { worked: 15 })]],
  ["getting quicker", [...good, ...repeat(9, { worked: 2 })]],
  ["seconds that become more seconds", [...repeat(21, { worked: 0.1 }), ...repeat(9, { worked: 0.8 })]],
  ["slow weekends", [...good, ...good].map((_, day) => ({ worked: day % 7 >= 5 ? 40 : 10 }))],
  ["a job that has always queued", repeat(30, { queued: 30, previous: { elapsedMs: 10 * MINUTE, count: 40 } })],
  ["runs that hit a time limit, which have their own finding", [...good, ...repeat(4, { worked: 360, ...timeout })]],
])("stays quiet on %s", (_, runs) => {
  expect(playRuns(runs).timeline.filter((line) => line.endsWith("duration-regression"))).toEqual([]);
});
