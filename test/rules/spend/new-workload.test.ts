import { expect, it } from "vitest";
import { HOUR } from "../../../src/base/units.js";
import {
  atOddTimes,
  background,
  daily,
  every,
  follow,
  model,
  range,
  select,
  slotHours,
  usd,
  word,
} from "../../rig/histories.js";

const track = (jobs, { days = 16, ...options } = {}) => follow("new-workload", [...background(days), ...jobs], options);
const nightly = (costOn, fields = model("sessions"), days = 16) =>
  daily(days, (day) => day >= 10 && costOn(day) && { ...fields, ...costOn(day) });
const hourly = { everyMs: HOUR, days: 11 };

it.each([
  ["a model", model("sessions"), 4],
  ["a query with no tool's mark", select("sessions"), 10],
])("reports %s that runs hourly within hours", (_, fields, hours) => {
  const { first, hoursAfter } = track(
    every(1, 10, 11, () => ({ ...fields, ...usd(10) })),
    hourly,
  );
  expect(hoursAfter(10)).toBeLessThanOrEqual(hours);
  expect(first).toMatchObject({
    title: expect.stringContaining("is new since Thu 12 Mar, and costs $240 a day"),
    severity: "critical",
    workload: { kind: "pipeline" },
    impact: { usdPerWeek: expect.closeTo(1680) },
  });
});

it.each([
  ["on demand", usd, { usdPerWeek: expect.closeTo(280), slotMsPerWeek: null }],
  ["on a reservation", slotHours, { usdPerWeek: expect.closeTo(280 * 0.06), slotMsPerWeek: 280 * HOUR }],
])("reports a nightly model %s on its second run, without its first full build", (_, cost, impact) => {
  const { timeline, first } = track(nightly((day) => cost(day === 10 ? 45 : 40)));
  expect(timeline).toEqual(["11 opened"]);
  expect(first.impact).toMatchObject(impact);
});

it.each([
  ["it is made cheaper", (day) => usd(day < 18 ? 40 : 4), "20 resolved", "fixed", 252],
  ["it stops", (day) => day < 18 && usd(40), "20 resolved", "fixed", 280],
  ["it has run for four weeks", () => usd(40), "38 resolved", "accepted", null],
])("resolves when %s", (_, costOn, line, reason, saved) => {
  const { timeline, last } = track(nightly(costOn, undefined, 42), { days: 42 });
  expect(timeline).toEqual(["11 opened", line]);
  expect(last.resolution).toMatchObject({ reason, savedUsdPerWeek: saved && expect.closeTo(saved) });
});

it("says who runs it, and what a run reads", () => {
  const { first } = track(nightly(() => ({ ...usd(50), principal: "dbt@example.com", tables: ["shop.raw.orders"] })));
  expect(first.summary).toMatch(/^1 run a day at \$50 each, by dbt@example.com\./);
  expect(first.explanation).toBe("Each run reads 8 TiB from `raw.orders`, and builds its whole table again.");
  expect(first.fixes[0].title).toBe("Build the table incrementally");
});

it("needs only three days of history once it has run on three days in a row", () => {
  expect(track(daily(16, (day) => day >= 4 && { ...model("sessions"), ...usd(40) })).timeline).toEqual(["6 opened"]);
});

it("corrects its first estimate for a dashboard that rests at night, and calls that no fix", () => {
  const jobs = every(0.5, 10, 16, (_, i) => i % 48 >= 18 && i % 48 < 34 && { ...select("sales"), ...usd(2) });
  const { timeline, last } = track(jobs, { everyMs: 2 * HOUR });
  expect(timeline).toEqual(["10 opened"]);
  expect(last.impact.usdPerWeek).toBeCloseTo(7 * 32);
});

it("claims no saving when a backfill ends", () => {
  const { last } = track(
    every(0.25, 10, 10.25, () => ({ ...model("history"), ...usd(10) })),
    { everyMs: 2 * HOUR },
  );
  expect(last.resolution).toMatchObject({ summary: "It no longer runs.", savedUsdPerWeek: null });
});

it.each([
  ["a rename", (day) => [[day < 10 ? "orders" : "fct_orders", 60]]],
  ["a model that is split in two", (day) => (day < 10 ? [["orders", 60]] : ["eu", "us"].map((name) => [name, 30]))],
])("lists %s as suppressed", (_, modelsOn) => {
  const jobs = daily(16, (day) =>
    modelsOn(day).map(([name, cost]) => ({ ...model(name, { from: `raw.${name}` }), ...usd(cost) })),
  );
  expect(track(jobs)).toMatchObject({ loudRules: [], suppressions: ["renamed"] });
});

it("reports a new model although a cheap one was retired that day", () => {
  const retired = daily(10, () => ({ ...model("legacy"), ...usd(1) }));
  expect(track([...retired, ...nightly(() => usd(40))]).timeline).toEqual(["11 opened"]);
});

it.each([
  ["a cheap model", nightly(() => usd(2))],
  ["a model that only its first build makes costly", nightly((day) => usd(day === 10 ? 45 : 1))],
  ["what ran from the first day that was read", daily(16, () => ({ ...model("orders"), ...usd(40) }))],
  [
    "a weekly model that the first days did not show",
    daily(16, (day) => day % 7 === 5 && { ...model("w"), ...usd(90) }),
  ],
  [
    "a model that rested in the first days that were read",
    daily(16, (day) => day > 2 && { ...model("w"), ...usd(90) }),
  ],
  ["a weekend model", daily(16, (day) => day % 7 >= 5 && { ...model("w"), ...usd(90) })],
  ["a developer's model", atOddTimes(nightly(() => usd(40), model("sessions", { target: "dev", dataset: "dbt_kim" })))],
  ["an edit", daily(16, (day) => ({ ...model("orders", { from: day < 10 ? "raw.a" : "raw.b" }), ...usd(40) }))],
  [
    "a small share of a large project",
    [...nightly(() => usd(10)), ...daily(16, () => range(5).map((i) => ({ ...model(word(i)), ...usd(200) })))],
  ],
])("stays quiet for %s", (_, jobs) => expect(track(jobs).timeline).toEqual([]));

it("stays quiet for someone who reruns a query through a morning", () => {
  const jobs = every(0.5, 10.4, 10.55, () => ({ ...select("sessions"), ...usd(3) }));
  expect(track(jobs, hourly).loudRules).toEqual([]);
});

it.each([
  ["it had stopped", () => false],
  ["it had been made cheaper", () => usd(4)],
])("reopens when a nightly model returns after %s, and resolves again", (_, between) => {
  const costOn = (day) => (day < 14 || (day >= 22 && day < 30) ? usd(40) : between());
  const { timeline, last } = track(nightly(costOn, undefined, 36), { days: 36 });
  expect(timeline).toEqual(["11 opened", "16 resolved", "23 reopened", "32 resolved"]);
  expect(last.title).toBe("model.shop.sessions is back since Tue 24 Mar, and costs $40 a day");
});

it.each([
  ["stays closed if it is costly only at the turn of each month", 61, "resolved"],
  ["reopens if it is back at the next turn of the month, and stays", 70, "reopened"],
])("%s", (_, untilDay, last) => {
  // Day 27 is 29 March, and day 57 is 28 April.
  const jobs = daily(
    70,
    (day) => day >= 27 && { ...model("close"), ...usd(day < 31 || (day >= 57 && day < untilDay) ? 40 : 4) },
  );
  const types = track(jobs, { days: 70 }).timeline.map((event) => event.split(" ")[1]);
  expect(types).toEqual([...new Set(["opened", "resolved", last])]);
});

it("reopens on the first day when an hourly query returns", () => {
  const jobs = [10, 20].flatMap((from) => every(1, from, from + 4, () => ({ ...select("sessions"), ...usd(10) })));
  const { timeline, last } = track(jobs, { days: 24, everyMs: 3 * HOUR });
  expect(timeline).toEqual(["10 opened", "16 resolved", "20 reopened"]);
  expect(last.impact.usdPerWeek).toBeCloseTo(1680);
});

it.each([
  ["one more run", nightly((day) => (day < 14 || day === 22) && usd(40), undefined, 30)],
  ["a cheap return", nightly((day) => (day < 14 ? usd(40) : day >= 22 && usd(10)), undefined, 30)],
  [
    "a second backfill",
    [10, 20].flatMap((day) => every(0.25, day, day + 0.25, () => ({ ...model("history"), ...usd(10) }))),
  ],
])("stays closed after %s", (_, jobs) => {
  expect(track(jobs, { days: 30, everyMs: 3 * HOUR }).timeline.at(-1)).toMatch(/^1\d resolved/);
});

it.each([
  [10, true],
  [33, false],
])("after %d days of history, says whether it could be monthly", (day, mayBeMonthly) => {
  const { first } = track(
    every(1, day, day + 1, () => ({ ...model("close"), ...usd(10) })),
    { days: day + 1 },
  );
  expect(first.summary.includes("may be monthly")).toBe(mayBeMonthly);
});

it("knows a monthly workload once it has read a month", () => {
  const jobs = [2, 33].flatMap((day) => every(1, day, day + 2, () => ({ ...model("close"), ...usd(10) })));
  expect(track(jobs, { days: 37 }).timeline).toEqual([]);
});
