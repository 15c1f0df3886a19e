import { afterAll, expect, test } from "vitest";
import { DAY, HOUR, isoTime } from "../../src/base/units.js";
import { renderTestEvent } from "../../src/destinations/pubsub/cloud-event.js";
import { listDueDays, markChanged, queueDays } from "../../src/notify/daily-cost.js";
import { emptyOutbox, queueOf } from "../../src/notify/outbox.js";
import { queryDailyCost } from "../rig/dashboard.js";
import { range } from "../rig/histories.js";
import { startZetaSql } from "../rig/zetasql.js";

const zetasql = await startZetaSql();
afterAll(() => zetasql.stop());

const row = (usd, padding = 0) => ({
  kind: "jobs",
  usd,
  labels: {},
  pricedBy: ["list"],
  more: Array(padding).fill("x".repeat(1000)),
});

function topic() {
  const [outbox, published] = [emptyOutbox(), new Map()];
  return {
    published,
    /** Returns the messages that this adds. */
    queue(rowsByDay, clockMs = 0) {
      const before = queueOf(outbox, "costs").length;
      const days = Object.entries(rowsByDay).map(([day, rows]) => [
        +day,
        { day: isoTime(day * DAY).slice(0, 10), missingSources: [], rows },
      ]);
      queueDays(outbox, "costs", published, days, clockMs, "list");
      return queueOf(outbox, "costs")
        .slice(before)
        .map(({ notice }) => notice.cost);
    },
  };
}

test("only a day that changed gets a new version, which is later even if the clock went back", () => {
  const { queue } = topic();
  const [first] = queue({ 1: [row(1), row(2)] }, HOUR);
  expect(queue({ 1: [row(2), row(1)] }, 2 * HOUR)).toEqual([]);
  const [second] = queue({ 1: [row(1), row(3)] }, 0);
  expect(second.version > first.version).toBe(true);
});

test("the last three days are due in each cycle, the last 35 once a day, and any day until it is published", () => {
  const { queue, published } = topic();
  const due = (clockMs) => listDueDays(published, { fromDay: 0, toDay: 50 }, clockMs, "list");
  const publish = (days) => queue(Object.fromEntries(days.map((day) => [day, []])));
  expect(due(0)).toEqual(range(35).map((i) => 49 - i));
  publish(due(0));
  expect(due(0)).toEqual([49, 48, 47, ...range(15).reverse()]);
  publish(due(0));
  expect([due(HOUR), due(DAY).length]).toEqual([[49, 48, 47], 35]);
});

test("a queue that is not delivered stays bounded, and the other days stay due", () => {
  const { queue, published } = topic();
  const days = Object.fromEntries(range(30).map((day) => [day, [row(1, 800)]]));
  expect([queue(days).length, queue(days).length, published.size]).toEqual([20, 0, 20]);
});

test("the view has each day's last whole version, whatever is repeated, late or out of order", async () => {
  const { queue } = topic();
  const first = queue({ 1: [row(1)], 2: [row(100)] });
  const second = queue({ 1: [row(10, 460), row(20, 460)] });
  const emptied = queue({ 2: [] });
  expect(second.map(({ part, parts }) => [part, parts])).toEqual([
    [1, 2],
    [2, 2],
  ]);
  const total = async (...delivered) =>
    (await queryDailyCost(zetasql, "SELECT SUM(usd) AS usd FROM `daily_cost`", delivered.flat()))[0].usd;
  expect(await total(first, first, renderTestEvent("test", isoTime(0)).data)).toBe(101);
  expect(await total(first, second[0], second[0])).toBe(101);
  expect(await total(second[1], second[0], first)).toBe(130);
  expect(await total(first, emptied)).toBe(1);
});

test("comes to every day of a long history, though each cycle reads its whole timeline again", () => {
  const published = new Map();
  const held = Array.from({ length: 90 }, (_, day) => ({ hourMs: day * DAY }));
  for (let cycle = 1; cycle <= 6; cycle++) {
    markChanged(new Map([["costs", published]]), { summaries: [], held });
    for (const day of listDueDays(published, { fromDay: 0, toDay: 90 }, cycle, "list"))
      published.set(day, { checkedMs: cycle, prices: "list" });
  }
  expect([published.size, Math.min(...Array.from(published.values(), ({ checkedMs }) => checkedMs))]).toEqual([90, 4]);
});
