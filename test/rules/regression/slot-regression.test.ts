import { describe, expect, it } from "vitest";
import { HOUR } from "../../../src/base/units.js";
import { jobOn, nightly, play, repeat } from "../../rig/engine.js";

const good = repeat(21, 2);
const timeout = { error: { kind: "time-limit", reason: "timeout", message: "" }, bytesProcessed: undefined };
const eventsOf = (jobs, options) =>
  play(jobs, options).events.filter(({ finding }) => finding.rule === "slot-regression");
const timelineOf = (jobs, options) => play(jobs, options).timeline.filter((line) => line.endsWith("slot-regression"));
const days = (count, figureOn) => Array.from({ length: count }, (_, day) => figureOn(day));
const hourly = (count, figureAt) =>
  days(count * 24, (n) => {
    const [day, hour] = [Math.floor(n / 24), n % 24];
    return jobOn(day, hour + 0.5, { slotMs: Math.round(figureAt(day, hour) * HOUR * (1 + 0.1 * Math.sin(n * n))) });
  });

describe("fires once", () => {
  it.each([
    ["a step, on its second night", nightly([...good, ...repeat(9, 7)]), 22],
    ["a small step, on its third", nightly([...good, ...repeat(9, 3.4)]), 23],
    ["a step under a weekly refresh", nightly(days(40, (day) => (day % 7 === 6 ? 12 : 2) * (day < 29 ? 1 : 3))), 30],
    ["a step in an hourly query", hourly(25, (day, hour) => (hour >= 8 && hour < 18 ? 3 : 1) * (day < 21 ? 1 : 2)), 22],
    ["a step on a first Tuesday", hourly(10, (day) => (day < 6 ? 1 : 3.5)).slice(48), 8],
    ["a weekly job", nightly(days(71, (day) => (day % 7 ? null : day < 56 ? 2 : 8))), 63],
  ])("on %s", (_, jobs, day) => expect(timelineOf(jobs)).toEqual([`${day} opened slot-regression`]));

  it("with both medians, the onset, the weekly cost and the jobs on each side", () => {
    const [{ finding }] = eventsOf(nightly([...good, 7, 7]));
    expect(finding).toMatchObject({
      title: expect.stringMatching(/^marts\.orders uses 3\.\dx the slot time since Mon 23 Mar$/),
      summary: expect.stringMatching(/^Median 2(\.\d)? → [67](\.\d)? slot-hours a run \(21 runs before, 2 since\)\.$/),
      severity: "warning",
      jobIds: ["job_22_3", "job_21_3"],
      evidence: { onsetAt: "2026-03-23T03:00:00.000Z" },
    });
    expect(finding.impact.slotMsPerWeek / HOUR / (5 * 7)).toBeCloseTo(1, 1);
    expect(finding.links.map(({ label, url }) => `${label} ${url.split(":").at(-1)}`)).toEqual([
      "Latest job job_22_3",
      "First bad job job_21_3",
      "Last good job job_20_3",
    ]);
  });
});

it("catches a young pipeline that climbs, before it times out", () => {
  const climb = days(9, (day) => 2 * 1.33 ** (day + 1));
  const [first] = eventsOf(nightly([2, 2, 2, 2, ...climb, 30, 30], (day) => (day > 12 ? timeout : {})));
  expect(first.type).toBe("opened");
  expect(first.at < "2026-03-13").toBe(true);
});

it("notices when the gain of an edit is lost again", () => {
  const query = (day) => `SELECT id, total FROM raw.orders ${day >= 30 && day < 40 ? "WHERE recent" : ""}`;
  const jobs = nightly([...repeat(30, 8), ...repeat(10, 2), ...repeat(5, 8)], (day) => ({ query: query(day) }));
  expect(timelineOf(jobs)).toEqual(["41 opened slot-regression"]);
});

it("tells of a month-to-date query only until it has seen a month", () => {
  const dateOn = (day) => new Date(Date.UTC(2026, 2, 2 + day)).getUTCDate();
  const jobs = nightly(days(120, dateOn), (day) => ({ bytesProcessed: dateOn(day) * 1e10 }));
  expect(timelineOf(jobs).at(-1)).toMatch(/^3\d resolved/);
});

it.each([
  ["is quiet while it grows with the month", (date) => date, 0],
  ["is reported when it grows far faster", (date) => (date < 20 ? date : 10 * date), 1],
])("a query whose SQL starts at the month's first day, in its first month, %s", (_, sizeOn, count) => {
  const query = "SELECT SUM(total) FROM raw.orders WHERE day >= DATE_TRUNC(CURRENT_DATE('UTC'), MONTH)";
  const jobs = nightly(
    days(count ? 28 : 70, (day) => sizeOn(new Date(Date.UTC(2026, 2, 2 + day)).getUTCDate())),
    (day) => ({ query, bytesProcessed: sizeOn(new Date(Date.UTC(2026, 2, 2 + day)).getUTCDate()) * 1e10 }),
  );
  expect(timelineOf(jobs).filter((line) => line.includes(" opened"))).toHaveLength(count);
});

it("tells of more input again when it comes back a month later", () => {
  const figures = days(70, (day) => ((day >= 20 && day < 45) || day >= 52 ? 6 : 2));
  const { events } = play(nightly(figures, (day) => ({ bytesProcessed: figures[day] * 1e10 })));
  expect(events.map(({ type }) => type)).toEqual(["opened", "resolved", "reopened"]);
});

it("takes a run that timed out as a lower bound", () => {
  const [{ finding }] = eventsOf(nightly([...good, 6, 20], (day) => (day === 22 ? timeout : {})));
  expect(finding.summary).toContain("1 run failed, so the true cost is higher");
});

describe("stays quiet on", () => {
  const withBytes = (figures) => nightly(figures, (day) => ({ bytesProcessed: figures[day] * 1e10 }));
  it.each([
    ["steady runs", nightly(repeat(40, 2))],
    ["one spike", nightly([...good, 9, ...good])],
    ["a spike each side of a good night", nightly([...good, 6, 2, 6, ...good])],
    ["a weekly full refresh", withBytes(days(50, (day) => (day % 7 === 6 ? 14 : 2)))],
    ["heavy weekends", nightly(days(50, (day) => (day % 7 >= 5 ? 8 : 2)))],
    ["quiet weekends", nightly(days(50, (day) => (day % 7 >= 5 ? 0.5 : 2)))],
    ["the end of a quiet holiday", withBytes([...good, ...repeat(10, 0.5), ...good])],
    ["a two-night backfill", withBytes([...good, 8, 8, ...good])],
    ["slow growth", nightly(days(70, (day) => 2 * 1.004 ** day))],
    ["a new query that warms up", nightly([6, 3, ...good])],
    ["getting cheaper", nightly([...good, ...repeat(10, 0.5)])],
    ["a rise of a third", nightly([...good, ...repeat(20, 2.66)])],
    ["a rise of under a slot-minute a week", nightly([...repeat(21, 0.0005), ...repeat(9, 0.002)])],
    [
      "a move from hourly to nightly",
      [...hourly(21, () => 1), ...nightly([...repeat(21, null), ...repeat(30, 8)], () => ({ bytesProcessed: 8e10 }))],
    ],
    ["office hours", hourly(30, (_, hour) => (hour >= 8 && hour < 18 ? 3 : 1))],
    ["one bad day of an hourly query", hourly(28, (day) => (day === 21 ? 4 : 1))],
    ["runs that fail early", nightly([...good, 0.1, 0.1, 0.1], (day) => (day > 20 ? timeout : {}))],
    [
      "a night of retries",
      [...nightly([...good, 2, 2]), ...[4, 5, 6].map((hour) => jobOn(21, hour, { slotMs: 9 * HOUR, ...timeout }))],
    ],
    [
      "fewer cache hits",
      nightly(repeat(40, 2), (day) => (day < 30 && day % 3 ? { cacheHit: true, slotMs: undefined } : {})),
    ],
  ])("%s", (_, jobs) => expect(timelineOf(jobs)).toEqual([]));
});

describe("with too short a history", () => {
  const withMean = (figures, previous) => nightly(figures, () => ({ previous }));

  it("compares three runs with BigQuery's mean, and says so", () => {
    const [{ finding }] = eventsOf(withMean([7, 7, 7], { slotMs: 2 * HOUR, count: 40 }));
    expect(finding.summary).toContain("The baseline is BigQuery's own mean");
    expect(finding.evidence.measures.baseline.value).toBe(2 * HOUR);
  });

  it.each([
    ["two runs", [7, 7], { slotMs: 2 * HOUR, count: 40 }],
    ["one spike in three", [2, 20, 2], { slotMs: 2 * HOUR, count: 40 }],
    ["a small rise", [3.5, 3.5, 3.5], { slotMs: 2 * HOUR, count: 40 }],
    ["a mean of one run", [7, 7, 7], { slotMs: 2 * HOUR, count: 1 }],
    ["no mean", [7, 7, 7], undefined],
  ])("stays quiet on %s", (_, figures, previous) => expect(timelineOf(withMean(figures, previous))).toEqual([]));
});

it("takes its options from the configuration, and from a matching override", () => {
  const jobs = nightly([...good, ...repeat(9, 5)]);
  const override = (workload) => ({
    overrides: [{ match: { workload }, rules: { "slot-regression": { minRatio: 3 } } }],
  });
  expect(timelineOf(jobs, { config: { rules: { "slot-regression": { enabled: false } } } })).toEqual([]);
  expect(timelineOf(jobs, { config: override("marts.*") })).toEqual([]);
  expect(timelineOf(jobs, { config: override("finance.*") })).toHaveLength(1);
});
