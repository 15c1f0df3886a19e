import { expect, it } from "vitest";
import { range } from "../../rig/histories.js";
import { about, account, build, eachDay, fails, insert, load, query, watch, watchDaily } from "../../rig/pipelines.js";

const charge = (ms, rows, options) => insert(ms, "finance.charges", ["raw.charges"], rows, options);

const remove = (ms) =>
  query(ms, "DELETE finance.charges WHERE day = 1", {
    to: "finance.charges",
    statement_type: "DELETE",
    user_email: account("airflow"),
  });

/** A nightly INSERT, with `extra(at, rows)` on day 14. */
const nightly = (extra, days = 17) =>
  eachDay(days, (at, day) => [charge(at(3), about(40_000, day)), day === 14 && extra(at, about(40_000, day))]);

it.each([0.01, 0.5, 13])("reports the same rows %d hours later, and stays open while they are there", async (hours) => {
  const { titles, findings } = await watch(nightly((at, rows) => charge(at(3 + hours), rows), 26));
  expect(titles).toEqual(["Warning: finance.charges got the same rows twice on Mon 16 Mar"]);
  expect(findings).toMatchObject([{ status: "open" }]);
});

it("reports another repeat while the first is still there", async () => {
  const rows = eachDay(24, (at, day) =>
    ([14, 21].includes(day) ? [3, 3.5] : [3]).map((hour) => charge(at(hour), about(40_000, day))),
  );
  const { messages } = await watch(rows);
  expect(messages).toMatchObject([
    { title: expect.stringContaining("on Mon 16 Mar") },
    { title: expect.stringContaining("on Mon 23 Mar"), text: expect.stringContaining("since Mon 16 Mar") },
  ]);
});

it.each([
  ["DELETE", "DELETE finance.charges WHERE copy > 1"],
  ["MERGE", "MERGE finance.charges USING finance.once ON FALSE WHEN NOT MATCHED BY SOURCE THEN DELETE"],
])("resolves on a %s by hand days later, also when a nightly DELETE follows it", async (statement_type, sql) => {
  const rows = [
    ...nightly((at, count) => charge(at(3.5), count), 20),
    ...eachDay(20, (at, day) => [
      remove(at(22)),
      day === 18 && query(at(10), sql, { to: "finance.charges", statement_type }),
    ]),
  ];
  expect((await watchDaily(rows)).titles.map((title) => title.split(":")[0])).toEqual(["Warning", "Resolved"]);
});

it("resolves when the duplicates are accepted", async () => {
  const baselines = [{ match: { rule: "duplicate-append" }, since: "2026-03-18", reason: "Readers remove them." }];
  const { findings } = await watchDaily(
    nightly((at, rows) => charge(at(3.5), rows), 19),
    { baselines },
  );
  expect(findings).toMatchObject([{ resolution: { reason: "accepted" } }]);
});

it("is quiet in the first days of an hourly writer whose rows never vary", async () => {
  const rows = eachDay(4, (at) => range(24).map((hour) => charge(at(hour), 50)));
  expect((await watch(rows)).titles).toEqual([]);
});

it("resolves when rows are deleted", async () => {
  const { titles } = await watch(nightly((at, rows) => [charge(at(3.5), rows), remove(at(9))]));
  expect(titles[1]).toMatch(/^Resolved/);
});

it("is not undone by a nightly DELETE of old rows", async () => {
  const rows = [...nightly((at, count) => charge(at(3.5), count)), ...eachDay(17, (at) => remove(at(4)))];
  expect((await watchDaily(rows)).titles.map((title) => title.split(":")[0])).toEqual(["Warning"]);
});

it("finds one repeat among a day's hourly runs", async () => {
  const rows = eachDay(9, (at, day) =>
    range(24).flatMap((hour) =>
      (day === 7 && hour === 9 ? [0, 0.1] : [0]).map((more) => charge(at(hour + more), about(9000, 24 * day + hour))),
    ),
  );
  expect((await watchDaily(rows)).findings).toMatchObject([{ rule: "duplicate-append" }]);
});

it.each([
  ["a second run with other rows", nightly((at, rows) => charge(at(4), rows * 0.9))],
  ["a second run that finds nothing", nightly((at) => charge(at(4), 0))],
  ["a retry of a failure", nightly((at, rows) => charge(at(2.8), rows, fails("backendError")))],
  ["a second run that deletes first", nightly((at, rows) => [remove(at(3.9)), charge(at(4), rows)])],
  ["a backfill of days with equal rows", nightly((at, rows) => range(5).map((i) => charge(at(4 + i / 10), rows)))],
  ["a writer that always runs twice", eachDay(17, (at) => [charge(at(3), 500), charge(at(3.1), 500)])],
  [
    "a second replace",
    eachDay(17, (at, day) => [3, day === 14 && 3.1].map((hour) => hour && build(at(hour), "a", ["raw.x"]))),
  ],
])("is quiet for %s", async (_, rows) => expect((await watchDaily(rows)).titles).toEqual([]));

const loadedTwice = (factor) =>
  eachDay(17, (at, day) => [
    load(at(1), "raw.stock"),
    day === 14 && load(at(1.2), "raw.stock"),
    build(at(3), "stock", ["raw.stock"], { rows: about(day === 14 ? 8000 * factor : 8000, day) }),
  ]);

it("reports a second load once a reader has doubled, as the root of that", async () => {
  const { problems } = await watch(loadedTwice(2));
  expect(problems).toMatchObject([
    { title: "Warning: raw.stock was loaded twice on Mon 16 Mar: 2 workloads affected" },
  ]);
});

it("takes a second load that no reader shows for a replace", async () => {
  const { titles, suppressions } = await watchDaily(loadedTwice(1));
  expect([titles, suppressions("duplicate-append")]).toEqual([[], ["unconfirmed"]]);
});
