import { describe, expect, it } from "vitest";
import { sumOf } from "../../src/base/statistics.js";
import { HOUR, MINUTE } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { openRowSource } from "../../src/sources/file/index.js";
import { MAIN, changing, commitmentRow, reservationRows } from "../rig/reservations.js";
import { row } from "../rig/rows.js";

const NOON = "2026-04-01T12:00:00Z";
const LAST_YEAR = "2025-06-01T00:00:00Z";
const at = (clock: string) => `2026-04-01T${clock}Z`;

async function held(rows, request = {}, options = {}) {
  const source = await openRowSource([row(), ...rows], { ...parseConfig({}), ...options });
  expect(source.notes().unreadable).toEqual([]);
  return source.held({ admins: [], fromMs: 0, toMs: Infinity, offsetMs: 0, ...request });
}

/** The totals in slot-seconds. */
async function bill(rows, request?, options?) {
  const { hours, warnings } = await held(rows, request, options);
  const total = (of) => sumOf(hours, of) / 1000;
  return {
    baseline: total((hour) => sumOf(hour.reservations, (one) => one.baselineSlotMs)),
    autoscale: total((hour) => sumOf(hour.reservations, (one) => one.autoscaleSlotMs)),
    uncovered: total((hour) => hour.uncoveredSlotMs),
    "1y": total((hour) => hour.committedSlotMs["1y"]),
    "3y": total((hour) => hour.committedSlotMs["3y"]),
    seconds: total((hour) => hour.coveredMs),
    warnings,
  };
}

it("gives each admin project, region and edition its own hour", async () => {
  const { hours, warnings } = await held([
    ...reservationRows(NOON, 60, { baseline: 100, autoscaled: 50 }),
    ...reservationRows(NOON, 30, { id: "admin:US.adhoc", baseline: 200, ignore_idle_slots: false }),
    ...reservationRows(NOON, 60, { id: "admin:US.plus", baseline: 50, edition: "ENTERPRISE_PLUS" }),
    ...reservationRows(NOON, 60, { id: "example.com:admin:EU.main", baseline: 50 }),
    commitmentRow(LAST_YEAR, 150),
  ]);
  expect(hours[0]).toEqual({
    ...{ adminProject: "admin", region: "us", edition: "ENTERPRISE", hourMs: Date.parse(NOON), coveredMs: HOUR },
    committedSlotMs: { "1y": 150 * HOUR, "3y": 0 },
    // The second half hour has 50 committed slots to spare, which do not pay for the first.
    uncoveredSlotMs: 150 * 30 * MINUTE,
    reservations: [
      { id: "admin:US.adhoc", baselineSlotMs: 100 * HOUR, autoscaleSlotMs: 0, borrowsIdle: true },
      { id: MAIN, baselineSlotMs: 100 * HOUR, autoscaleSlotMs: 50 * HOUR, borrowsIdle: false },
    ],
  });
  expect(hours.slice(1)).toMatchObject([
    { edition: "ENTERPRISE_PLUS", committedSlotMs: { "1y": 0 }, uncoveredSlotMs: 50 * HOUR },
    { adminProject: "example.com:admin", region: "eu", uncoveredSlotMs: 50 * HOUR },
  ]);
  expect(warnings).toEqual([]);
});

it("starts hours at an offset, and keeps to the period", async () => {
  const request = { fromMs: Date.parse(at("12:10:00")), toMs: Date.parse(at("13:50:00")), offsetMs: 30 * MINUTE };
  const { hours } = await held(reservationRows(NOON, 120, { baseline: 100 }), request);
  expect(
    hours.map(({ hourMs, coveredMs }) => [new Date(hourMs).toISOString().slice(11, 16), coveredMs / MINUTE]),
  ).toEqual([
    ["11:30", 20],
    ["12:30", 60],
    ["13:30", 20],
  ]);
});

describe("the worked examples in Google's documentation", () => {
  const july = (time: string) => `2023-07-${time}Z`;
  const period = { fromMs: Date.parse(july("20T07:00:00")), toMs: Date.parse(july("28T07:00:00")) };
  const commitments = (second, third) => [
    commitmentRow(july("20T19:30:27"), 100),
    commitmentRow(july("27T22:29:21"), 100, { capacity_commitment_id: "2", commitment_plan: second }),
    commitmentRow(july("27T23:10:06"), 100, { capacity_commitment_id: "3", commitment_plan: third }),
  ];

  it("counts committed slot-seconds by plan, through a change of plan", async () => {
    const change = { capacity_commitment_id: "3", commitment_plan: "FLEX", action: "UPDATE" };
    const rows = [...commitments("FLEX", "THREE_YEAR"), commitmentRow(july("27T23:11:06"), 100, change)];
    expect(await bill([...reservationRows(period.fromMs, 8 * 1440), ...rows], period)).toMatchObject({
      "1y": 64_617_300,
      "3y": 6000,
      uncovered: 5_877_300,
      warnings: ["The flex, monthly or trial commitments of admin/us are priced as pay as you go."],
    });
  });

  it("counts the slot-seconds that no commitment covers", async () => {
    const minutes = (id, created, autoscaled) =>
      reservationRows(july("27T22:00:00"), 9 * 60, { id, baseline: changing([july(created), 300]), autoscaled });
    const first = changing([july("27T22:25:21"), 180], [july("27T22:39:14"), 100], [july("27T22:55:23"), 0]);
    const rows = [
      ...minutes("admin:US.first", "27T22:24:15", first),
      ...minutes("admin:US.second", "27T22:40:20", changing([july("27T22:54:18"), 120])),
      ...commitments("ANNUAL", "THREE_YEAR"),
    ];
    const { uncovered, autoscale } = await bill(rows, period);
    // Google's times have fractions that it does not print, and its script rounds five periods up by a second each.
    expect(uncovered + autoscale).toBe(13_045_560 - (200 + 380 + 280 + 500 + 620));
  });

  it("bills a one-second peak for as long as it was held", async () => {
    const autoscaled = changing([NOON, 100], [at("12:01:01"), 50], [at("12:01:02"), 0]);
    expect((await bill(reservationRows(NOON, 3, { autoscaled }))).autoscale).toBe(61 * 100 + 50);
  });
});

describe("commitments", () => {
  const hour = reservationRows(NOON, 60, { baseline: 300 });
  const first = commitmentRow(LAST_YEAR, 100);

  it.each([
    ["an update", [commitmentRow(at("12:30:00"), 200, { action: "UPDATE" })], 150, 0],
    ["a deletion", [commitmentRow(at("12:30:00"), 100, { action: "DELETE" })], 50, 0],
    ["a new plan", [commitmentRow(at("12:15:00"), 100, { action: "UPDATE", commitment_plan: "THREE_YEAR" })], 25, 75],
    ["a pending one", [commitmentRow(NOON, 500, { capacity_commitment_id: "2", state: "PENDING" })], 100, 0],
    ["a repeated row", [first, { ...first, region: "US" }], 100, 0],
    ["a later one", [commitmentRow(at("13:00:00"), 500, { capacity_commitment_id: "2" })], 100, 0],
  ])("follow %s", async (_, changes, oneYear, threeYears) => {
    expect(await bill([...changes, first, ...hour])).toMatchObject({
      "1y": 3600 * oneYear,
      "3y": 3600 * threeYears,
      uncovered: 3600 * (300 - oneYear - threeYears),
      warnings: [],
    });
  });

  it("are billed in an edition that has no reservation, and cover no other", async () => {
    const { hours } = await held([...hour, commitmentRow(LAST_YEAR, 100, { edition: "ENTERPRISE_PLUS" })]);
    expect(hours).toMatchObject([
      { edition: "ENTERPRISE", uncoveredSlotMs: 300 * HOUR },
      { edition: "ENTERPRISE_PLUS", committedSlotMs: { "1y": 100 * HOUR }, reservations: [] },
    ]);
  });

  it("are not guessed into one of two regions", async () => {
    const rows = [...hour, ...reservationRows(NOON, 60, { id: "admin:EU.main" }), first];
    expect(await bill(rows)).toMatchObject({ "1y": 0, warnings: [expect.stringContaining("Left out 1 commitment")] });
    expect(await bill(rows, {}, { region: "US" })).toMatchObject({ "1y": 360_000, warnings: [] });
  });
});

describe("gaps and doubts in the timeline", () => {
  const minutes = (settings?) => reservationRows(NOON, 10, { baseline: 100, autoscaled: 50, ...settings });
  const warned = (text: string) => [expect.stringContaining(text)];

  it("uses the column where the details are empty, and the reading where both are", async () => {
    expect(await bill(minutes({ per_second_details: [] }))).toMatchObject({ autoscale: 30_000, warnings: [] });
    expect(await bill(minutes({ period_autoscale_slot_seconds: null }))).toMatchObject({
      autoscale: 30_000,
      warnings: [],
    });
    expect(await bill(minutes({ per_second_details: [], period_autoscale_slot_seconds: null }))).toMatchObject({
      autoscale: 30_000,
      warnings: warned("one reading a minute for 10 minutes"),
    });
  });

  it("prefers the details to the column, and says that they differ", async () => {
    expect(await bill(minutes({ period_autoscale_slot_seconds: 1200 }))).toMatchObject({
      autoscale: 30_000,
      warnings: warned("8.3 slot-hours by per_second_details, and 3.3 slot-hours by period_autoscale_slot_seconds"),
    });
  });

  it("carries the baseline through NULL capacities", async () => {
    const blank = { slot_capacity: null, slots_assigned: null, edition: null, autoscale: null };
    const rows = minutes({ autoscaled: 0 }).map((one, index) => (index % 4 ? one : { ...one, ...blank }));
    expect(await bill(rows)).toMatchObject({ baseline: 60_000, warnings: [] });
    expect(await bill(minutes({ autoscaled: 0, ...blank }))).toMatchObject({
      baseline: 0,
      warnings: [...warned("no baseline for 10 minutes"), ...warned("names no edition")],
    });
  });

  it("carries the baseline through a few missing minutes, and not through hours", async () => {
    expect(await bill(minutes().toSpliced(3, 2))).toMatchObject({
      ...{ baseline: 60_000, autoscale: 24_000, seconds: 600 },
      warnings: warned("no row for 2 minutes"),
    });
    const later = reservationRows(at("14:00:00"), 10, { baseline: 100 });
    expect(await bill([...minutes(), ...later])).toMatchObject({ baseline: 120_000, seconds: 1200, warnings: [] });
  });

  it("bills a failover reservation's baseline only where it was created", async () => {
    const secondary = minutes({ id: "admin:EU.main", is_creation_region: false });
    expect(await bill([...minutes(), ...secondary])).toMatchObject({
      baseline: 60_000,
      autoscale: 60_000,
      warnings: [],
    });
    expect(await bill(secondary)).toMatchObject({ baseline: 0, uncovered: 0, warnings: warned("failover") });
  });

  it("counts a minute once, by its fuller copy, in any order", async () => {
    const unfinished = minutes().map((one) => ({ ...one, per_second_details: one.per_second_details.slice(0, 20) }));
    const rows = [...unfinished, ...minutes(), ...minutes({ per_second_details: [] })];
    expect(await bill(rows)).toMatchObject({ baseline: 60_000, autoscale: 30_000 });
    expect(await held(rows.toReversed())).toEqual(await held(minutes()));
  });
});
