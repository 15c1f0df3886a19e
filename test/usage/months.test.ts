import { describe, expect, it } from "vitest";
import { auditInDetail } from "../../src/app/audit.js";
import { previewDigest } from "../../src/app/digest.js";
import { calendarIn, startOfDay } from "../../src/base/calendar.js";
import { DAY, HOUR, MINUTE, formatUsd } from "../../src/base/units.js";
import { top } from "../../src/index.js";
import { buildDigest } from "../../src/reports/digest/model.js";
import { renderTop } from "../../src/reports/terminal/top.js";
import { openRowSource } from "../../src/sources/file/index.js";
import { loadState } from "../../src/state/index.js";
import { ALL_DAYS, readCostRows } from "../../src/usage/cost-rows.js";
import { sumCosts } from "../../src/usage/cost.js";
import { costing, dbt, usdByKey, withExports } from "../rig/bill.js";
import { day } from "../rig/cycle.js";
import { MAIN, reservationRows } from "../rig/reservations.js";
import { row } from "../rig/rows.js";

const monthOf = (text) => Date.parse(text) / DAY;
const each = (count, make) => Array.from({ length: count }, (_, i) => make(i)).flat();
const cents = (usd) => Math.round(100 * usd);

describe("a state of 15 months", async () => {
  const rows = each(456, (i) =>
    costing(10, day(i + 0.5), { query: dbt("orders"), labels: { team: i < 70 ? "growth" : "finance" } }),
  );
  const world = withExports();
  await world.run(rows, day(456));

  it("has the 13 before this one, with each job under the label that it had", async () => {
    expect(usdByKey(await world.top("label:team", { month: monthOf("2026-05") }))).toEqual({
      growth: 100,
      finance: 210,
    });
    await expect(world.top("project", { month: monthOf("2026-04") })).rejects.toThrow("The state holds 2026-05-01 to");
    expect([...world.store.objects.keys()].filter((name) => name.includes("usage_days"))).toHaveLength(13);
  });

  it("loads no earlier month in a cycle, and for `top` only those around the one asked for", async () => {
    await world.run(rows.slice(-1), day(460));
    const months = new Set();
    const { read } = world.store;
    world.store.read = (name) => (months.add(/usage_days_([\d-]+)/.exec(name)?.[1]), read(name));
    await world.run([costing(10, day(460.1))]);
    expect([...months].filter(Boolean)).toEqual([]);
    await world.top("project", { month: monthOf("2026-09") });
    expect([...months].filter(Boolean).sort()).toEqual(["2026-09", "2026-10"]);
  });

  it("adds a job that comes months late to its own month", async () => {
    await world.run([costing(1240, Date.parse("2026-08-15T12:00Z"))], day(461));
    expect((await world.top("project", { month: monthOf("2026-08") })).total.usd).toBeCloseTo(310 + 1240);
  });
});

describe("top --month", () => {
  const rows = each(40, (i) => [
    costing(i % 7 < 5 ? 100 : 10, day(i + 0.5), { query: dbt("orders"), labels: { team: "growth" } }),
    costing(3, day(i + 0.5), { query: dbt("not_null_orders", "test"), labels: { team: "core" } }),
  ]);
  const april = (more) => top({ rows, month: "2026-04", asOf: new Date(day(40)), ...more });

  it("forecasts each row, and the rows add up under any key", async () => {
    expect(usdByKey(await april({ by: "label:team" }), "forecastUsd")).toEqual({ growth: 2280, core: 90 });
    expect(usdByKey(await april({ by: "type" }), "forecastUsd")).toEqual({ "dbt model": 2280, "dbt test": 90 });
    const result = await april({ by: "model", limit: 1 });
    expect(result.total).toMatchObject({ usd: expect.closeTo(850), forecastUsd: expect.closeTo(2370) });
    expect(renderTop(result, calendarIn("UTC"), { width: 100, color: false })).toMatch(
      /Forecast\nmodel.shop.orders .* \$2,280\n\(1 more\) .* \$90\n/,
    );
  });

  it("has no forecast for a month that has ended, and says when the history begins within it", async () => {
    const { total, period, warnings } = await april({ month: "2026-03" });
    expect([total.jobs, total.forecastUsd, period.to]).toEqual([60, undefined, "2026-04-01T00:00:00.000Z"]);
    expect(warnings).toEqual([expect.stringContaining("the month is incomplete")]);
  });

  it.each([
    [{ month: "2026-06" }, "before June 2026"],
    [{ month: "April" }, "such as 2026-04"],
    [{ compare: true }, "without since or compare"],
  ])("refuses %j", (more, message) => expect(april(more)).rejects.toThrow(message));
});

// June 2026 begins on a Monday, so its first week is the digest's week too.
describe.each(["UTC", "Asia/Kolkata"])("a reservation and two regions in %s", async (timeZone) => {
  const calendar = calendarIn(timeZone);
  const [fromMs, toMs] = [0, 7].map((days) => startOfDay(monthOf("2026-06") + days, calendar));
  const reserved = (startMs, seconds, slots, team) =>
    row({
      ...{
        creation_time: startMs,
        end_time: startMs + 1000 * seconds,
        total_slot_ms: slots * seconds * 1000,
        job_stages: [],
      },
      ...{ reservation_id: MAIN, region: "us", query: dbt(team), labels: { team } },
    });
  const isBurst = (ms) => (ms - fromMs) % DAY >= 12 * HOUR && (ms - fromMs) % DAY < 12 * HOUR + MINUTE;
  const rows = [
    ...each(7, (i) => [
      // It runs across midnight on every night but the first.
      reserved(fromMs + i * DAY - (i ? HOUR : 0), 2 * 3600, 100, "core"),
      reserved(fromMs + i * DAY + 12 * HOUR, 6, 1000, "growth"),
      costing(6.25, fromMs + i * DAY + 5 * HOUR, {
        project_id: "brasil",
        region: "southamerica-east1",
        query: dbt("vendas"),
        labels: { team: "growth" },
      }),
      costing(12.34, fromMs + i * DAY + 23.9 * HOUR, { user_email: "ana@example.com" }),
    ]),
    ...reservationRows(fromMs, 7 * 1440, { baseline: 100, autoscaled: (ms) => (isBurst(ms) ? 900 : 0) }),
  ];
  const bill = 0.06 * (100 * 168 + 7 * 15) + 7 * (11.25 + 12.34);
  const growth = { labels: { team: "growth" } };
  const settings = {
    timeZone,
    budgets: [
      { name: "All", usdPerMonth: 1000 },
      { name: "Growth", match: growth, usdPerMonth: 50 },
    ],
  };
  const world = withExports(settings);
  for (const nowMs of [fromMs + 2.5 * DAY, toMs]) await world.run(rows, nowMs);
  const { engine } = await loadState(world.store, { settings: world.config, days: () => ALL_DAYS });
  const spent = (name) =>
    engine.ledger.openFindings().find(({ workload }) => workload.name === `budget ${name}`).evidence.measures.spent
      .value;
  const ofJobs = (by) => top({ rows, by, month: "2026-06", asOf: new Date(toMs), config: settings });

  it("top, the report, the digest and budgets agree with the bill to the cent", async () => {
    const { usage, result } = await auditInDetail(await openRowSource(rows, world.config), world.config, toMs);
    const facts = {
      calendar,
      nowMs: toMs,
      costs: readCostRows(engine.usage, ALL_DAYS, world.config),
      catalog: engine,
      silences: [],
      tracked: [],
      undelivered: [],
    };
    const totals = [
      (await ofJobs("workload")).total,
      (await world.top()).total,
      result.cost,
      usage.total,
      buildDigest(facts).week.total,
      { usd: spent("All") },
    ];
    expect(totals.map(({ usd }) => cents(usd))).toEqual(totals.map(() => cents(bill)));
    expect((await previewDigest(world.config, world.store, toMs)).text).toContain(formatUsd(bill));

    const teams = usdByKey(await ofJobs("label:team"));
    expect(usdByKey(await world.top("label:team"))).toEqual(teams);
    expect(usdByKey(usage.breakdowns.find(({ by }) => by === "label:team"))).toEqual(teams);
    expect([spent("Growth"), buildDigest(facts, { match: growth }).week.total.usd].map(cents)).toEqual(
      [teams.growth, teams.growth].map(cents),
    );
    expect(cents(sumCosts(usage.days).usd)).toBe(cents(bill));
  });

  it("charges a job that ran across midnight for both hours, and the bursts for the autoscaler", async () => {
    const { rows, total } = await ofJobs("label:team");
    expect(rows.map(({ key, kind, usd }) => [key, kind, Math.round(usd)])).toEqual([
      ["(unused baseline)", "idle", 924],
      ["(no label)", "none", 86],
      ["growth", "value", 85],
      ["core", "value", 84],
    ]);
    expect(total).toMatchObject({ listSlotMs: 0, pricedBy: ["timeline", "list"] });
  });

  it("keeps the meaning of the user's price for a slot-hour used", async () => {
    const { rows: all } = await top({ rows, by: "reservation", config: { pricing: { usdPerSlotHour: 0.1 } } });
    expect(all.map(({ kind }) => kind)).not.toContain("idle");
    expect(all.find(({ key }) => key === MAIN).usd).toBeCloseTo(0.1 * 7 * (200 + 6000 / 3600));
  });
});

it("marks the slot time that a timeline does not cover as a lower bound", async () => {
  const jobs = [1, 30].map((hour) =>
    row({ creation_time: day(0) + hour * HOUR, total_slot_ms: 10 * HOUR, reservation_id: MAIN, region: "us" }),
  );
  const { total } = await top({ rows: [...jobs, ...reservationRows(day(0), 120, { baseline: 100 })] });
  expect(total).toMatchObject({ usd: expect.closeTo(0.06 * 210), listSlotMs: 10 * HOUR });
});

describe("a timeline that comes in several exports", () => {
  const jobAt = (ms) => row({ end_time: ms, reservation_id: MAIN, region: "us" });
  const minutes = (from, count, more) => reservationRows(day(0) + from * MINUTE, count, { baseline: 100, ...more });

  it.each([
    ["a day in each, whose last job is early", [minutes(0, 1440), minutes(1440, 1440)], 48],
    ["cut within hours, and overlapping", [minutes(0, 90), minutes(85, 65), minutes(145, 35)], 3],
    ["a reservation in each", [minutes(0, 120), minutes(0, 120, { id: "admin:US.bi", baseline: 200 })], 6],
  ])("adds up: %s", async (_, exports, hundreds) => {
    const world = withExports();
    for (const rows of exports) await world.run([jobAt(Date.parse(rows[0].period_start) + 2 * MINUTE), ...rows]);
    await world.run([costing(0, day(3))]);
    expect((await world.top()).total.usd).toBeCloseTo(6 * hundreds);
  });
});
