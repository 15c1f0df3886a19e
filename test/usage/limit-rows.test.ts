import { expect, it } from "vitest";
import { HOUR } from "../../src/base/units.js";
import { limitDay, limitRows } from "../../src/usage/history/limit-rows.js";
import { TableBuilder, rowsOf } from "../../src/usage/history/table.js";
import { totalsOfUse } from "../../src/workloads/history/totals.js";
import { NOT_KEPT, labelIn, labelSetOf } from "../../src/workloads/label-set.js";

/** Each row costs a little more than the one before it. */
function tableOf(count, keyOf) {
  const builder = new TableBuilder();
  for (let i = 0; i < count; i++) {
    const { labels = {}, ...rest } = keyOf(i);
    const key = { fingerprint: `f${i}`, name: `query ${i}`, labels: labelSetOf(labels, []), ...rest };
    builder.addRow({ key, totals: totalsOfUse({ slotMs: HOUR + i, bytes: 0 }, "slots"), slots: 1, hours: 1 });
  }
  return builder.build({ day: 1 });
}

function sumBy(table, keyOf) {
  const sums = {};
  for (const { key, totals } of rowsOf(table)) sums[keyOf(key)] = (sums[keyOf(key)] ?? 0) + totals.slotMs;
  return sums;
}

const team = (key) => labelIn(key.labels, "team");

it("leaves a short table as it is", () => {
  const table = tableOf(100, () => ({}));
  expect(limitRows(table, 100, {})).toBe(table);
});

it("combines the cheapest statements, and keeps every principal, model and label exact", () => {
  const table = tableOf(1000, (i) => ({ principal: `p${i % 3}`, model: `m${i % 7}`, labels: { team: `t${i % 2}` } }));
  const limited = limitRows(table, 200, {});
  expect(limited.keys.length).toBe(100 + 42);
  expect(limited.keys.filter(({ fingerprint }) => fingerprint).map(({ name }) => name)).toContain("query 999");
  for (const keyOf of [(key) => key.principal, (key) => key.model, team])
    expect(sumBy(limited, keyOf)).toEqual(sumBy(table, keyOf));
});

it("bounds a label with no limit into a remainder that adds up, and keeps the team", () => {
  const table = tableOf(6000, (i) => ({ labels: { team: `t${i % 2}`, request: `r${i}` } }));
  const limited = limitRows(table, 500, {});
  expect(limited.keys.length).toBeLessThan(2100);
  expect(sumBy(limited, team)).toEqual(sumBy(table, team));
  expect(sumBy(limited, (key) => labelIn(key.labels, "request"))[NOT_KEPT]).toBeGreaterThan(3900 * HOUR);
  expect(sumBy(limited, () => "all")).toEqual(sumBy(table, () => "all"));
});

it("keeps what a budget selects by, however cheap", () => {
  const table = tableOf(6000, (i) => ({ labels: { tenant: `r${i}` } }));
  const budgets = [{ match: { labels: { tenant: "r1" } } }, { match: { workload: "query 2" } }];
  const limited = limitRows(table, 500, { budgets });
  expect(sumBy(limited, (key) => labelIn(key.labels, "tenant")).r1).toBe(HOUR + 1);
  expect(sumBy(limited, (key) => key.name)["query 2"]).toBe(HOUR + 2);
});

it.each([
  ["6f1c2a9e-0b7d-4c1e-9a55-3e2f8d7b6c10", NOT_KEPT],
  ["9f86d081884c7d659a2feaa0", NOT_KEPT],
  ["scheduled__2026-04-01t0500000000", NOT_KEPT],
  ["1775001600123", NOT_KEPT],
  ["growth-analytics", "growth-analytics"],
  ["cc-2026041", "cc-2026041"],
  ["release-2026-04-01", "release-2026-04-01"],
])("keeps the label value %s as %s, unless its key is asked for", (value, kept) => {
  expect(labelIn(labelSetOf({ id: value }, []), "id")).toBe(kept);
  expect(labelIn(labelSetOf({ id: value }, ["id"]), "id")).toBe(value);
});

it("keeps the name of a small hourly query among many projects, since it keeps an autoscaler awake", () => {
  const builder = new TableBuilder().addTable(tableOf(300, () => ({ reservation: "admin:US.main" })));
  const key = { fingerprint: "probe", reservation: "admin:US.main", labels: "{}" };
  builder.addRow({ key, totals: totalsOfUse({ slotMs: 1000, bytes: 0 }, "slots", 24), slots: 24, hours: 1 });
  const { keys } = limitDay(builder.build({ day: 1 }), 1000, {});
  expect([keys.length, keys.at(-1)]).toEqual([6, key]);
});

it.each([
  [25, 0, 300],
  [1000, 0, 5],
  [1000, 60, 60],
])("gives one of %i projects, with %i statements of a dollar or more, rows for %i", (projects, costly, expected) => {
  const builder = new TableBuilder();
  rowsOf(tableOf(300, (i) => ({ model: `m${i}`, labels: { team: `t${i % 2}` } }))).forEach((row, i) =>
    builder.addRow(i < costly ? { ...row, totals: { ...row.totals, slotMs: 20 * HOUR } } : row),
  );
  const table = builder.build({ day: 1 });
  const limited = limitDay(table, projects, {});
  const [named, others] = [true, false].map((is) => limited.keys.filter((key) => (key.model !== NOT_KEPT) === is));
  expect([named.length, others.length]).toEqual([expected, expected < 300 ? 2 : 0]);
  expect(sumBy(limited, team)).toEqual(sumBy(table, team));
});
