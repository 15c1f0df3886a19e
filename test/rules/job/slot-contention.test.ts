import { expect, it } from "vitest";
import { MINUTE } from "../../../src/base/units.js";
import { slotContention } from "../../../src/rules/job/slot-contention.js";
import { identify } from "../../../src/workloads/identity.js";
import { repeat } from "../../rig/engine.js";
import { follow, jobAt, range, select, timeOf } from "../../rig/histories.js";
import { START, job, judgeWith } from "../../rig/jobs.js";
import { detectionOf, during, planned, titlesOf } from "../../rig/plans.js";

const queuedFor = (minutes, more = {}) =>
  job({ startedMs: START + minutes * MINUTE, endedMs: START + (minutes + 1) * MINUTE, ...more });

const waiting = (waitSeconds, seconds, more = {}) =>
  job({
    endedMs: START + seconds * 1000,
    stages: [planned(0, "Input", [], { ...during(0, seconds), waitMsAvg: waitSeconds * 1000, computeMsAvg: 36 })],
    ...more,
  });

const insights = [{ kind: "slot-contention" }];

it("takes an insight that has no stage id, and finds the stage that waited", () => {
  expect(detectionOf(slotContention, waiting(32, 79, { insights }))).toMatchObject({
    stage: "S00: Input",
    cost: { delayMs: 32_000 },
    evidence: {
      window: { resource: "slots", reservation: "example-admin:US.default", to: "2026-03-02T00:01:19.000Z" },
    },
  });
});

it("counts the time beyond the usual that more work does not explain", () => {
  const delayWith = (slotMs) =>
    detectionOf(slotContention, waiting(1, 600, { insights, previous: { elapsedMs: 100_000, slotMs } })).cost.delayMs;
  expect([delayWith(3_600_000), delayWith(600_000)]).toEqual([500_000, 1000]);
});

it("finds waiting that dominates a run, with no insight", () => {
  expect(detectionOf(slotContention, waiting(400, 600)).cost.delayMs).toBe(400_000);
});

it("finds a long queue, and looks at just those minutes", () => {
  const detection = detectionOf(slotContention, queuedFor(10, { reservation: null }));
  expect(detection.evidence.window).toMatchObject({ from: "2026-03-02T00:00:00.000Z", to: "2026-03-02T00:10:00.000Z" });
  expect(titlesOf(detection)[1]).toContain("a project or a reservation of their own");
});

it("finds a job that is still queued", () => {
  const pending = job({ state: "PENDING", startedMs: undefined, endedMs: undefined });
  expect(detectionOf(slotContention, pending, {}, { nowMs: START + 15 * MINUTE }).summary).toBe(
    `\`${identify(pending).name}\` has been queued for 15 min.`,
  );
  expect(judgeWith(slotContention, pending, {}, { nowMs: START + MINUTE }).kind).toBe("cannot-tell");
});

it("warns that DML also queues for its table", () => {
  expect(detectionOf(slotContention, queuedFor(10, { statementType: "MERGE" })).explanation).toContain(
    "on the same table",
  );
});

it.each([
  ["a short queue", queuedFor(1)],
  ["a batch job's queue", queuedFor(20, { priority: "BATCH" })],
  ["a quick job that waits longer than it computes", waiting(8, 10)],
  ["a long job with some waiting", waiting(100, 600)],
  ...[
    ["stages that each waited for the one before", (i) => ({ ...during(i && 1, 200 * i + 200) })],
    [
      "stages that worked for all their own time",
      (i) => ({ ...during(200 * i, 200 * i + 200), computeMsAvg: 190_000 }),
    ],
  ].map(([name, figuresOf]) => [
    name,
    waiting(0, 600, {
      stages: [0, 1, 2].map((i) =>
        planned(i, "Compute", i ? [i - 1] : [], { ...figuresOf(i), waitMsAvg: 200_000 * i }),
      ),
    }),
  ]),
  [
    "a stage that waited for its input",
    waiting(0, 600, {
      stages: [
        planned(0, "Input", [], during(0, 595)),
        planned(1, "Output", [0], { ...during(1, 600), waitMsAvg: 590_000 }),
      ],
    }),
  ],
])("finds nothing in %s", (_, subject) => expect(judgeWith(slotContention, subject).kind).toBe("clean"));

/** Two-second lookups, half a minute apart from 14:00. */
const lookups = (day, waitsSeconds, more = {}) =>
  waitsSeconds.map((seconds, i) => {
    const createdMs = timeOf(day, 14) + (i * MINUTE) / 2;
    const startedMs = createdMs + seconds * 1000;
    return jobAt(createdMs, { ...select("messages"), slotMs: 1000, startedMs, endedMs: startedMs + 2000, ...more });
  });

it.each([
  ["a reservation", {}, "reservation example-admin:US.default"],
  ["an on-demand project", { reservation: null }, "on-demand project example-shop"],
])("counts every short wait of quick jobs in %s, and resolves after four calm days", (_, more, name) => {
  const waits = range(100).map((i) => (i < 80 ? 30 + i : 0));
  const jobs = range(8).flatMap((day) => lookups(day, day === 2 ? waits : [0, 0, 0], more));
  const { timeline, first } = follow("slot-contention", jobs);
  expect(timeline).toEqual(["2 opened", "7 resolved"]);
  expect(first).toMatchObject({
    title: `${name} is short of slots`,
    severity: "warning",
    evidence: { measures: { jobsWaited: { value: 80 }, medianWait: { value: 70_000 }, p90Wait: { value: 110_000 } } },
  });
});

it.each([
  ["a few slow starts", lookups(0, [...repeat(5, 60), ...repeat(90, 0)])],
  ["many waits of a few seconds", lookups(0, repeat(90, 12))],
  ["batch jobs", lookups(0, repeat(90, 60), { priority: "BATCH" })],
  [
    "jobs that run for longer than they waited",
    lookups(0, repeat(90, 60)).map((one) => ({ ...one, endedMs: one.startedMs + 2 * MINUTE })),
  ],
])("finds no short queue in %s", (_, jobs) => expect(follow("slot-contention", jobs).timeline).toEqual([]));
