import { describe, expect, it } from "vitest";
import { isWeekday, timeOf } from "../../rig/histories.js";
import { allModels, build, chain, eachDay, fails, load, query, read, watch, watchDaily } from "../../rig/pipelines.js";

const on = (days, changes) => (day) => days.includes(day) && changes;
const from = (first, changes) => (day) => day >= first && changes;

describe("a source that comes after the models have run", () => {
  const rows = chain(on([16], { load: { late: 6 } }), 19);

  it("is one message at once, and stays open until they have run again", async () => {
    const { messages } = await watch(rows);
    expect(messages.map(({ hour, title }) => [hour - 16 * 24, title])).toEqual([
      [4, "Critical: raw.payments has not been written since Tue 17 Mar 01:01 UTC"],
      [28, "Up to date again: raw.payments"],
    ]);
    expect(messages[0].text).toMatch(
      /Built without its new data: `marts.staged`.*Stale: `marts.finance`, `marts.staged` and/s,
    );
  });

  it("is found by an audit, which sees the day only after it has come", async () => {
    const { findings } = await watchDaily(rows);
    expect(findings).toMatchObject([
      {
        title: "raw.payments was written late, on Wed 18 Mar 07:01 UTC",
        workload: { kind: "pool", subject: "table", table: "shop.raw.payments" },
      },
    ]);
  });
});

it.each([
  ["a load that stops while its account's others go on", { load: false }, /raw.payments has not been/],
  ["a run that stalls part-way", { joined: false, finance: false }, /marts.joined has not been/],
  [
    "a last model that only the cache serves",
    { finance: false, dashboard: { cache_hit: true, referenced_tables: [] } },
    /marts.finance has not/,
  ],
  [
    "a chain that waits for a load which does not come",
    { load: false, ...allModels(false) },
    /raw.payments has not been/,
  ],
])("reports %s once, at its first late table", async (_, changes, title) => {
  const { problems } = await watch(chain(from(16, changes), 20));
  expect(problems).toMatchObject([{ title: expect.stringMatching(title) }]);
  expect(problems[0].hour - 16 * 24).toBeLessThanOrEqual(11);
});

it.each([
  ["a holiday pages nobody", [21], ["Warning", "Up to date again"]],
  [
    "a second missed day does",
    [21, 22],
    ["Warning", "Critical, and worse", "Page", "Up to date again", "Page resolved"],
  ],
])("for a source that rests at weekends, %s", async (_, missed, expected) => {
  const rows = chain((day) => (!isWeekday(day) || missed.includes(day)) && { load: false }, 25);
  const destinations = { slack: { type: "slack" }, pager: { type: "pagerduty", routingKeyEnv: "KEY" } };
  const { titles } = await watch(rows, { destinations });
  expect(titles.map((title) => title.split(":")[0]).sort()).toEqual(expected.sort());
});

it("leaves a table whose writer fails to that finding", async () => {
  const { titles, suppressions } = await watch(chain(on([16, 17], { load: fails("invalid") }), 20));
  expect(titles).toEqual([
    expect.stringMatching(/^Critical: load of raw.payments fails/),
    expect.stringMatching(/^Resolved/),
  ]);
  expect(suppressions("stale-table")).toEqual(["explained"]);
});

it.each([
  ["a healthy chain", () => ({})],
  ["a load that is late, and still before the models", on([16], { load: { late: 1.5 } })],
  ["a chain that is retired with its dashboard", from(16, { ...allModels(false), dashboard: false })],
  ["a source that rests at weekends", (day) => !isWeekday(day) && { load: false }],
  ["a source that skips each Monday", (day) => day % 7 === 0 && { load: false }],
  ["a source that comes on some days", (day) => [1, 2, 5, 9, 10, 11, 16, 19].includes(day) && { load: false }],
  ["a change of the clocks", from(14, { load: { late: 1 }, ...allModels({ late: 1 }) })],
  ["a load that a retry mends", on([16], { load: { late: 0.5 } })],
])("is quiet for %s", async (_, changesOn) => {
  const { events } = await watch(chain(changesOn, 22));
  expect(events.filter(({ at, finding }) => finding.rule === "stale-table" && at > "2026-03-16")).toEqual([]);
});

it.each([
  [
    "a model that someone runs just before its load",
    (at, day) => day === 16 && build(at(0.3), "staged", ["raw.payments"]),
  ],
  ["a model that someone runs again by hand", (at, day) => day === 16 && build(at(11), "staged", ["raw.payments"])],
  [
    "a retired table that someone looks into now and then",
    (at, day) =>
      day < 15
        ? build(at(3.2), "old", ["raw.stock"])
        : day % 2 &&
          read(at(day), "marts.old", { query: `SELECT a${day} FROM marts.old`, user_email: "kim@example.com" }),
  ],
  [
    "a model that is renamed, with its dashboard",
    (at, day) => [
      build(at(3.2), day < 15 ? "old" : "new", ["raw.stock"]),
      read(at(9), day < 15 ? "marts.old" : "marts.new"),
    ],
  ],
  [
    "an hourly load that misses one run",
    (at, day) =>
      Array.from({ length: 24 }, (_, hour) => [
        (day !== 16 || hour !== 5) && load(at(hour), "raw.clicks", { user_email: "clicks@x.gserviceaccount.com" }),
        build(at(hour + 0.3), "clicks", ["raw.clicks"]),
      ]),
  ],
])("is quiet for %s", async (_, make) =>
  expect((await watch([...chain(undefined, 20), ...eachDay(20, make)])).titles).toEqual([]),
);

it("is not hidden by a daily UPDATE of the table, nor by an earlier late night", async () => {
  const update = (ms) =>
    query(ms, "UPDATE raw.payments SET name = NULL WHERE erased", { to: "raw.payments", statement_type: "UPDATE" });
  const rows = [...chain(on([9, 18], { load: false }), 20), ...eachDay(20, (at) => update(at(2)))];
  expect((await watch(rows)).problems.map(({ hour }) => hour % 24)).toEqual([4, 4]);
});

it("takes one query of a BI tool for a sign that the table is in use", async () => {
  const opened = read(timeOf(17, 9), "marts.finance", {
    query: "-- Metabase:: userID: 7\nSELECT 1 FROM marts.finance",
  });
  const { problems } = await watch([
    ...chain((day) => ({ dashboard: false, ...(day >= 16 && { finance: false }) }), 19),
    opened,
  ]);
  expect(problems).toMatchObject([
    { hour: 17 * 24 + 10, title: expect.stringContaining("marts.finance has not been written") },
  ]);
});
