import { expect, it } from "vitest";
import { calendarIn } from "../../src/base/calendar.js";
import { countRuns } from "../../src/workloads/history/totals.js";
import { identify } from "../../src/workloads/identity.js";
import { findTables } from "../../src/workloads/statement-tables.js";
import { workloadOf } from "../../src/workloads/workload.js";
import { playAll } from "../rig/engine.js";
import { every, failing, model, timeOf } from "../rig/histories.js";
import { job } from "../rig/jobs.js";

const jobs = every(5, 0, 20, (day, i) => ({
  ...model("orders", { from: day < 12 ? "raw.orders" : "raw.orders_v2" }),
  ...(i % 7 === 3 && failing("accessDenied")),
  cacheHit: i % 11 === 5,
}));
const statements = [...playAll(jobs).state.statements.values()];

it.each([1, 2])("reads the same from %i versions in the quick ways as from their whole runs and totals", (count) => {
  expect(statements).toHaveLength(2);
  const workload = workloadOf(statements.slice(-count), calendarIn("UTC"));
  const runs = workload.runs();
  expect(workload.runsSince(timeOf(14))).toEqual(runs.filter(({ endMs }) => endMs >= timeOf(14)));
  expect(workload.runsByDay()).toEqual(workload.days().map(({ day, totals }) => ({ day, runs: countRuns(totals) })));
  for (const latest of [1, 40, Infinity])
    expect(workload.endsMs(latest)).toEqual(runs.slice(-latest).map(({ endMs }) => endMs));
});

it("finds the tables of each run anew when runs share their list and differ in something else", () => {
  const tables = ["shop.raw.orders", "shop._script1234.recent"];
  const runs = [
    { query: "SELECT k FROM raw.orders", statementType: "SELECT", destination: "shop.marts.a", parentId: "one" },
    { query: "SELECT k FROM raw.orders", statementType: "SELECT", destination: "shop.marts.a", parentId: "two" },
    { query: "SELECT k FROM raw.orders", statementType: "SELECT", destination: "other.marts.a" },
    { query: "INSERT marts.a SELECT k FROM raw.orders", statementType: "INSERT", destination: "other.marts.a" },
    {
      query: "SELECT k FROM raw.orders",
      statementType: "SELECT",
      destination: undefined,
      principal: "kim@example.com",
    },
  ].map((fields) => job(fields));
  const find = (listOf) => runs.map((run) => findTables(identify(run), { ...run, tables: listOf() }));
  const found = find(() => tables);
  expect(found).toEqual(find(() => [...tables]));
  expect(new Set(found.map((one) => JSON.stringify(one))).size).toBe(runs.length);
});
