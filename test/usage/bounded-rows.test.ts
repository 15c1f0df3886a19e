import { expect, it } from "vitest";
import { sumOf } from "../../src/base/statistics.js";
import { DAY, HOUR } from "../../src/base/units.js";
import { parseConfig } from "../../src/config/index.js";
import { decodeRow } from "../../src/sources/row/index.js";
import { readBoundedRows } from "../../src/usage/bounded-rows.js";
import { matchableOf, readCostRows } from "../../src/usage/cost-rows.js";
import { emptyUsage } from "../../src/usage/history/history.js";
import { recordUsage } from "../../src/usage/history/record.js";
import { selectDays } from "../../src/usage/history/select-days.js";
import { groupOfOne, summarise } from "../../src/workloads/hour-summary.js";
import { matches } from "../../src/workloads/matcher.js";
import { row } from "../rig/rows.js";

const FIRST_DAY = Date.UTC(2026, 3, 1) / DAY;
const RANGE = { fromDay: FIRST_DAY, toDay: FIRST_DAY + 4 };
const CATALOG = { statements: new Map(), aliases: new Map() };

/** One job a day in each project, which costs more than that of the project before it. */
function usageOf(projects, config) {
  const jobs = Array.from({ length: 4 * projects }, (_, i) => {
    const n = i % projects;
    const job = row({
      project_id: `p${n}`,
      user_email: `user${n % 3}@example.com`,
      labels: { team: `t${n % 2}`, "airflow-dag": "dag", "airflow-task": `task${n % 5}` },
      creation_time: (FIRST_DAY + Math.floor(i / projects)) * DAY + HOUR,
      total_slot_ms: (n + 1) * HOUR,
    });
    return groupOfOne(decodeRow({ ...job, region: "us" }));
  });
  const usage = emptyUsage();
  recordUsage(usage, { untilMs: RANGE.toDay * DAY, summaries: summarise(jobs, config) }, () => true, config);
  return usage;
}

it("leaves the rows of a few projects as they are", () => {
  const config = parseConfig({});
  const usage = usageOf(25, config);
  expect(readBoundedRows(usage, RANGE, config, 2)).toEqual(readCostRows(usage, RANGE, config));
});

it.each([
  [{}, 1],
  [{ labels: { team: "t1" } }, 2],
  [{ principal: "user1@*" }, 3],
  [{ project: "p1*" }, 28],
  [{ workload: "*task3" }, 28],
])("keeps each day's costliest rows of many projects, and its exact sum for a budget of %j", (match, combined) => {
  const budget = { name: "A", usdPerMonth: 1, match: Object.keys(match).length > 0 ? match : undefined };
  const config = parseConfig({ budgets: [budget] });
  const usage = usageOf(30, config);
  const [all, bounded] = [readCostRows(usage, RANGE, config), readBoundedRows(usage, RANGE, config, 2)];
  expect(bounded).toHaveLength(4 * (2 + combined));
  expect(bounded.slice(0, 2).map(({ key }) => key.project)).toEqual(["p29", "p28"]);
  for (let day = RANGE.fromDay; day < RANGE.toDay; day++) {
    const usdOf = (rows) =>
      sumOf(rows, (one) => (one.day === day && matches(match, matchableOf(one, CATALOG)) ? one.cost.usd : 0));
    expect(usdOf(all)).toBeGreaterThan(0);
    expect(usdOf(bounded)).toBeCloseTo(usdOf(all), 9);
  }
});

it("selects days with the same cost, from parts that it loads for a few projects at a time and does not keep", async () => {
  const config = parseConfig({});
  const whole = usageOf(30, config);
  const usage = { ...whole, parts: new Map(Array.from(whole.parts.keys(), (name) => [name, undefined])) };
  const loading = new Set();
  const range = { fromDay: FIRST_DAY + 1, toDay: FIRST_DAY + 3 };
  const selected = await selectDays(usage, [range], config, async ({ parts }, names) => {
    expect(loading.add(parts).size).toBeLessThanOrEqual(4);
    await Promise.resolve();
    for (const name of names) parts.set(name, whole.parts.get(name));
    loading.delete(parts);
  });
  const costsIn = (one) =>
    readCostRows(one, range, config).map(({ day, key, cost }) => `${day} ${key.project} ${cost.usd}`);
  expect(costsIn(selected).sort()).toEqual(costsIn(usageOf(30, config)).sort());
  expect(costsIn(selected)).toHaveLength(60);
  expect([whole, [...usage.parts.values()].some(Boolean)]).toEqual([usageOf(30, config), false]);
});
