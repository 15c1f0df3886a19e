import { afterAll, expect, onTestFinished, test } from "vitest";
import { runCycle } from "../../../src/app/cycle.js";
import { topOfJobs } from "../../../src/app/top/jobs.js";
import { DAY, HOUR } from "../../../src/base/units.js";
import { parseConfig } from "../../../src/config/index.js";
import { closeSinks, openSinks } from "../../../src/destinations/open.js";
import { openRowSource } from "../../../src/sources/file/index.js";
import { dailyCostSchema } from "../../schemas/daily-cost.js";
import { day, memoryStore, virtualClock } from "../../rig/cycle.js";
import { DOCUMENTED_QUERY, queryDailyCost } from "../../rig/dashboard.js";
import { range } from "../../rig/histories.js";
import { build, query } from "../../rig/pipelines.js";
import { startPubSub } from "../../rig/pubsub.js";
import { MAIN, reservationRows } from "../../rig/reservations.js";
import { startZetaSql } from "../../rig/zetasql.js";

const zetasql = await startZetaSql();
afterAll(() => zetasql.stop());

const ON_DEMAND = { reservation_id: null, edition: null };
const JOBS = range(5).flatMap((i) => [
  build(day(i) + 2 * HOUR, "orders", ["raw.orders"], { cost: 1 + i, reservation_id: MAIN, labels: { team: "sales" } }),
  build(day(i) + 23 * HOUR, "visits", ["raw.visits"], {
    ...ON_DEMAND,
    project_id: "growth",
    labels: { team: 'it\'s "web"' },
  }),
  query(day(i) + 9 * HOUR, "SELECT 1", { ...ON_DEMAND, cost: 7, user_email: "ana@example.com" }),
]);

/** Real cycles that publish through Google's client. */
async function withTopic(settings = {}) {
  const pubsub = await startPubSub();
  onTestFinished(() => pubsub.stop());
  const [store, clock] = [memoryStore(), virtualClock()];
  const destinations = { costs: { type: "daily-cost", topic: pubsub.topic } };
  const world = {
    pubsub,
    clock,
    settings,
    config: () => parseConfig({ destinations, emulators: { pubsub: pubsub.url }, ...world.settings }),
    /** Returns the days of March that the cycle published. */
    async cycle(days, rows = JOBS, feeds = (feed) => [feed]) {
      const [config, before] = [world.config(), pubsub.messages.length];
      const [source, sinks] = [await openRowSource(rows, config), await openSinks(config, {})];
      const cycle = { source: { ...source, feeds: feeds(source.feeds[0]) }, store, sinks, nowMs: day(days), clock };
      await runCycle(config, cycle).finally(() => closeSinks(sinks));
      return pubsub.messages.slice(before).map(({ data }) => Number(data.day.slice(-2)));
    },
    query: (sql) =>
      queryDailyCost(
        zetasql,
        sql,
        pubsub.messages.map(({ data }) => data),
      ),
  };
  return world;
}

test.each([
  ["UTC", 0],
  ["Asia/Tokyo", 9],
])("in %s, the documented query agrees with top by every key, after a late job", async (timeZone, aheadHours) => {
  const world = await withTopic({ timeZone });
  const timeline = reservationRows(day(2), 6 * 60, { baseline: 50 });
  const rows = [...JOBS, query(day(3) + HOUR, "SELECT 2", { ...ON_DEMAND, cost: 500 }), ...timeline];
  await world.cycle(4.5, [...JOBS, ...timeline]);
  await world.cycle(4.5, rows);
  for (const { data } of world.pubsub.messages) expect(dailyCostSchema.parse(data)).toEqual(data);

  const result = await world.query(`SELECT * EXCEPT (day) FROM (${DOCUMENTED_QUERY})`);
  const period = { sinceMs: day(1) - aheadHours * HOUR, untilMs: day(4) - aheadHours * HOUR };
  const columns = {
    project: "project_id",
    reservation: "reservation",
    principal: "principal",
    model: "model",
    "label:team": "team",
  };
  for (const [by, column] of Object.entries(columns)) {
    const top = await topOfJobs(world.config(), { rows, ...period }, { by, compare: false });
    const sum = (some, figure) => some.reduce((total, row) => total + row[figure], 0);
    const named = top.rows.filter(({ kind }) => kind === "value");
    expect(named.length).toBeGreaterThan(0);
    for (const { key, usd, jobs } of named) {
      const own = result.filter((row) => row[column] === key);
      const idle = top.rows.filter((row) => row.key.startsWith(`${key} (`));
      expect([sum(own, "usd"), sum(own, "jobs")]).toEqual([expect.closeTo(usd + sum(idle, "usd"), 4), jobs]);
    }
    expect(top.rows.map(({ kind }) => kind)).toContain("idle");
    expect(sum(result, "usd")).toBeCloseTo(top.total.usd, 4);
  }
});

test("each whole day is published once, and again when its price changes", async () => {
  const world = await withTopic();
  expect([await world.cycle(2.9), await world.cycle(2.95), await world.cycle(4)]).toEqual([[3], [], [5, 4]]);
  world.settings = { pricing: { onDemandUsdPerTib: 1 } };
  expect(await world.cycle(4.1)).toEqual([5, 4, 3]);
});

test("an older export corrects a day that is long past", async () => {
  const world = await withTopic();
  for (const count of [35, 14, 0]) expect(await world.cycle(50)).toHaveLength(count);
  expect(await world.cycle(50, [query(day(2) + HOUR, "SELECT 3")])).toEqual([4]);
});

test("a new price reaches every day that it changes, however old", async () => {
  const world = await withTopic();
  for (const count of [35, 14, 0]) expect(await world.cycle(50)).toHaveLength(count);
  world.settings = { pricing: { onDemandUsdPerTib: 1 } };
  expect([await world.cycle(50), await world.cycle(50), await world.cycle(50)]).toEqual([[], [6, 5, 4, 3], []]);
});

test("a late export of a reservation corrects a day that is long past", async () => {
  const world = await withTopic();
  for (const count of [35, 14, 0]) expect(await world.cycle(50)).toHaveLength(count);
  expect(await world.cycle(50, [...JOBS, ...reservationRows(day(2), 6 * 60, { baseline: 50 })])).toEqual([4]);
});

test("a failing project is named, and holds no day back", async () => {
  const world = await withTopic();
  const failing = {
    key: "other/us",
    read: () => {
      throw new Error("denied");
    },
  };
  await world.cycle(2, JOBS, (feed) => [feed, failing]);
  const complete = () => world.query("SELECT DISTINCT is_complete FROM `daily_cost`");
  expect(world.pubsub.messages).toMatchObject([{ data: { missingSources: ["other/us"] } }]);
  expect(await complete()).toEqual([{ is_complete: false }]);
  await world.cycle(2);
  expect(await complete()).toEqual([{ is_complete: true }]);
});

test.each([1, 8])("no day is lost when the topic is down for %i days", async (days) => {
  const world = await withTopic();
  world.pubsub.fail({ code: "NOT_FOUND" });
  expect(await world.cycle(3)).toEqual([]);
  world.clock.advance(days * DAY);
  expect(await world.cycle(3)).toEqual([4, 3]);
});

test("a route cannot name the topic", () => {
  const destinations = { costs: { type: "daily-cost", topic: "projects/a/topics/b" } };
  expect(() => parseConfig({ destinations, defaultRoute: { to: "costs" } })).toThrow("takes no findings");
});
