import { expect, it } from "vitest";
import { HOUR } from "../../../src/base/units.js";
import { repeat } from "../../rig/engine.js";
import {
  DEVELOPER,
  atOddTimes,
  daily,
  every,
  failing,
  follow,
  isWeekday,
  model,
  select,
  slotHours,
  usd,
} from "../../rig/histories.js";

const track = (jobs, options) => follow("run-frequency", jobs, options);
const panel = (cost) => () => ({ ...select("requests", "grafana@example.com"), ...cost });
const builds = (days, countOn, cost = usd(12), fields = model("orders")) =>
  daily(days, (day) => repeat(countOn(day), { ...fields, ...cost }));

it("reports a faster refresh within hours, at the cost of a whole day", () => {
  const jobs = [...every(2, 0, 10, panel(usd(1))), ...every(1 / 6, 10, 11, panel(usd(1)))];
  const { first, hoursAfter, timeline } = track(jobs, { everyMs: HOUR });
  expect(timeline).toEqual(["10 opened"]);
  expect(hoursAfter(10)).toBeLessThanOrEqual(7);
  expect(first.title).toMatch(/runs 12x as often since Thu 12 Mar$/);
  expect(first.summary).toBe(
    "12 → 144 runs a day, and $12 → $144 a day. That is a whole day at the rate of the last two hours. All of the rise is from more runs.",
  );
  expect(first.explanation).toMatch(
    /^Its SQL has not changed.*the client, as grafana@example.com, starts it more often/,
  );
  expect(first.impact).toMatchObject({ usdPerWeek: expect.closeTo(7 * 132), slotMsPerWeek: null, recurring: true });
});

const office = (hours, fromDay, toDay, isOpen = (day, hour) => isWeekday(day) && hour >= 8 && hour < 18) =>
  every(hours, fromDay, toDay, (day, i) => isOpen(day, (i * hours) % 24) && panel(usd(1))());

it.each([
  ["its usual hours, for a dashboard that rests at night and at weekends", office(1 / 12, 15, 16), 5 * 10 * (12 - 1)],
  ["a whole day, once it also runs at night", office(1 / 12, 15, 16, () => true), 7 * 24 * 12 - 5 * 10],
])("projects the first day over %s", (_, busy, usdPerWeek) => {
  const { first } = track([...office(1, 0, 15), ...busy], { everyMs: HOUR });
  expect(first.impact.recurring).toBe(true);
  expect(Math.abs(first.impact.usdPerWeek / usdPerWeek - 1)).toBeLessThan(0.15);
});

it.each([
  ["on demand", usd(12), { savedUsdPerWeek: expect.closeTo(252), savedSlotMsPerWeek: null }],
  ["on a reservation", slotHours(10), { savedUsdPerWeek: expect.closeTo(210 * 0.06), savedSlotMsPerWeek: 210 * HOUR }],
])("opens on the second night of a loop %s, and resolves with the saving", (_, cost, saving) => {
  const { timeline, last } = track(builds(32, (day) => (day >= 21 && day < 28 ? 4 : 1), cost));
  expect(timeline).toEqual(["22 opened", "29 resolved"]);
  expect(last.resolution).toMatchObject(saving);
});

it("does not take two runs an hour apart for an hourly schedule", () => {
  const second = daily(15, (day) => day >= 10 && { ...model("orders"), ...usd(25) }, 6);
  const { timeline, first } = track([...builds(15, () => 1, usd(25)), ...second], { everyMs: HOUR });
  expect([timeline, first.impact.usdPerWeek]).toEqual([["12 opened"], expect.closeTo(175)]);
});

it("explains its principal's and its project's bill in every hour of the next days", () => {
  const hourly = every(1, 15, 19, () => ({ ...model("orders"), ...usd(3) }));
  expect(track([...builds(15, () => 1, usd(3)), ...hourly], { everyMs: HOUR }).loudRules).toEqual(["run-frequency"]);
});

it("splits a rise into more runs and costlier runs", () => {
  const jobs = daily(25, (day) => repeat(day < 21 ? 1 : 4, { ...model("orders"), ...usd(day < 21 ? 10 : 17.5) }));
  expect(track(jobs).first.summary).toContain("50% of the rise is from more runs");
});

it.each([
  ["one busy day", { 21: 30 }, []],
  ["two busy days", { 21: 30, 22: 30 }, ["22 opened"]],
  ["one day far beyond any other", { 21: 60 }, ["21 opened"]],
])("on a dashboard whose use varies, judges %s", (_, busyDays, opened) => {
  const jobs = builds(
    24,
    (day) => busyDays[day] ?? [12, 8, 6, 9, 7][day % 5],
    usd(5),
    select("requests", "bi@example.com"),
  );
  expect(track(jobs).timeline.filter((one) => one.endsWith("opened"))).toEqual(opened);
});

it("finds a timer that went from 15 minutes to 10, on its second day", () => {
  const jobs = [...every(1 / 4, 0, 10, panel(usd(1))), ...every(1 / 6, 10, 13, panel(usd(1)))];
  const { timeline, first } = track(jobs);
  expect([timeline, first.impact.usdPerWeek]).toEqual([["11 opened"], expect.closeTo(7 * 48)]);
});

it("finds a rise in which no day stands out from the one before", () => {
  const { timeline, loudRules } = track(builds(32, (day) => Math.round(10 * 1.15 ** Math.max(0, day - 18)), usd(1)));
  expect([timeline, loudRules]).toEqual([["23 opened", "31 worsened"], ["run-frequency"]]);
});

it("says when the SQL was edited as the runs became more", () => {
  const edited = model("orders", { from: "raw.orders WHERE k > 0" });
  const jobs = daily(25, (day) => repeat(day < 21 ? 1 : 4, { ...(day < 21 ? model("orders") : edited), ...usd(12) }));
  expect(track(jobs).first.explanation).toMatch(/^Its SQL was edited/);
});

it("finds a weekly model that has become nightly", () => {
  const { first } = track(builds(30, (day) => Number(day % 7 === 2 || day >= 24), usd(40)));
  expect(first.impact.usdPerWeek).toBeCloseTo(240, -1);
});

it("says when the cache has stopped answering, and puts that fix first", () => {
  const hit = { ...usd(0), cacheHit: true, slotMs: undefined };
  const { first } = track(every(1, 0, 12, (day, i) => panel(day < 10 && i % 12 > 0 ? hit : usd(2))()));
  expect(first.explanation).toContain("The cache answered 92% of its jobs before, and 0% since.");
  expect(first.fixes[0].title).toContain("cache");
});

it("stays open over the weekend of a weekday schedule", () => {
  expect(track(builds(40, (day) => (isWeekday(day) ? (day < 22 ? 1 : 5) : 0))).timeline).toEqual(["23 opened"]);
});

it("dates the rise in the configured time zone", () => {
  const { first } = track(
    builds(25, (day) => (day < 21 ? 1 : 4)),
    { config: { timeZone: "America/Los_Angeles" } },
  );
  expect([first.title, first.evidence.onsetAt]).toEqual([
    expect.stringContaining("since Sun 22 Mar"),
    "2026-03-22T07:00:00.000Z",
  ]);
});

it("closes when the new schedule is accepted", () => {
  const config = { baselines: [{ match: { workload: "model.shop.orders" }, since: "2026-03-27" }] };
  const { timeline, last } = track(
    builds(40, (day) => (day < 21 ? 1 : 4)),
    { config },
  );
  expect([timeline, last.resolution.reason]).toEqual([["22 opened", "24 resolved"], "accepted"]);
});

it("lists one night's reruns as suppressed", () => {
  expect(track(builds(28, (day) => (day === 21 ? 8 : 1)))).toMatchObject({ timeline: [], suppressions: ["rerun"] });
});

const fourfold = (day) => (day < 21 ? 1 : 4);

it.each([
  ["a rerun on two days", builds(28, (day) => (day === 21 || day === 22 ? 2 : 1))],
  ["a rise that costs cents", builds(28, fourfold, usd(0.05))],
  ["slot time on demand, which is not billed", builds(28, fourfold, { ...usd(0.05), slotMs: 5 * HOUR })],
  ["a dashboard that is busy on weekdays", builds(28, (day) => (isWeekday(day) ? 30 : 1), usd(3))],
  ["a backfill on every Sunday", builds(35, (day) => (day % 7 === 6 ? 5 : 1))],
  ["one day of reruns on top of a timer", builds(28, (day) => (day === 21 ? 36 : 24), usd(5))],
  [
    "two busy days of a dashboard whose traffic varies",
    builds(28, (day) => (day > 20 && day < 23 ? 45 : 20 + 5 * (day % 3)), usd(5)),
  ],
  ["slow growth", builds(28, (day) => 10 + day, usd(3))],
  ["a developer's builds", atOddTimes(builds(28, fourfold, usd(12), DEVELOPER))],
  ["more cache hits", builds(28, fourfold, { ...usd(0), cacheHit: true })],
  ["a return after a pause", builds(28, (day) => (day > 15 && day < 22 ? 0 : 4))],
  [
    "retries that fail",
    daily(28, (day) => [
      ...repeat(day < 21 ? 0 : 5, { ...model("orders"), ...failing("backendError") }),
      { ...model("orders"), ...usd(30) },
    ]),
  ],
])("stays quiet for %s", (_, jobs) => expect(track(jobs).timeline).toEqual([]));

it("lists a catch-up that only replaces missed runs as suppressed, and no other rule reports it", () => {
  const jobs = builds(28, (day) => ({ 22: 0, 23: 0, 24: 72 })[day] ?? 24, usd(5));
  expect(track(jobs)).toMatchObject({ timeline: [], suppressions: ["catch-up"] });
  expect(track(jobs).loudRules.filter((rule) => rule !== "missed-schedule")).toEqual([]);
});

it.each([
  ["goes far beyond what an outage missed", (day) => ({ 22: 0, 23: 0, 24: 150 })[day] ?? 24, "24 opened"],
  ["goes on after the catch-up", (day) => (day < 22 ? 24 : day < 24 ? 0 : 72), "25 opened"],
  ["follows an ordinary weekend", (day) => (day === 21 ? 72 : isWeekday(day) ? 24 : 0), "21 opened"],
])("reports a rise that %s", (_, countOn, line) => {
  expect(track(builds(28, countOn, usd(5))).timeline[0]).toBe(line);
});
