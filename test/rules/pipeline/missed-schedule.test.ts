import { createHash } from "node:crypto";
import { describe, expect, it } from "vitest";
import { HOUR } from "../../../src/base/units.js";
import { cycle, playAll } from "../../rig/engine.js";
import {
  atOddTimes,
  daily,
  every,
  failing,
  follow,
  isWeekday,
  model,
  select,
  task,
  timeOf,
} from "../../rig/histories.js";

const ROBOT = "export@shop.iam.gserviceaccount.com";

/** Another account's query every two hours shows that the history goes on. */
const track = (jobs, days, everyMs) =>
  follow("missed-schedule", [...every(2, 0, days, () => select("ping")), ...jobs], { everyMs });
const dag = (days, runsOn, name = "ingest") => daily(days, (day) => runsOn(day) && [task(name, "a"), task(name, "b")]);
const dbtRun = (days, namesOn, more = () => ({})) =>
  daily(days, (day) => [...namesOn(day)].map((name) => ({ ...model(name), ...more(day) })));

it("reports an hourly DAG within hours as one finding, and resolves when it runs again", () => {
  const jobs = ["a", "b"].flatMap((name) => every(1, 0, 11, (day) => day !== 9 && task("ingest", name)));
  const { timeline, hoursAfter, first, last } = track(jobs, 11, HOUR);
  expect(timeline).toEqual(["9 opened", "10 resolved"]);
  expect(hoursAfter(9)).toBeLessThanOrEqual(5);
  expect(first).toMatchObject({
    severity: "critical",
    title: "DAG ingest has not run since Tue 10 Mar 23:01 UTC",
    summary: expect.stringContaining("2 workloads have stopped: `ingest.a`, `ingest.b`."),
    workload: { kind: "pool", subject: "schedule" },
  });
  expect(last.resolution.summary).toContain("its jobs have resumed");
});

it.each([
  ["a nightly dbt run", dbtRun(21, () => "abc"), 21],
  ["a weekly DAG", dag(21, (day) => day % 7 === 2), 23],
  ["a DAG of every second day", dag(21, (day) => day % 2 === 0), 22],
  ["a DAG of every six hours", every(6, 0, 21, () => task("ingest", "a")), 21],
  ["a DAG that had an outage before", dag(22, (day) => day !== 4 && day !== 5), 22],
  ["a service account's exports", daily(21, () => [..."ab"].map((name) => select(name, ROBOT))), 21],
  ["an account's load jobs", daily(21, () => ({ type: "LOAD", principal: "loader@example.com" })), 21],
])("reports %s on the day that it is missed", (_, jobs, day) => {
  const { timeline, first } = track(jobs, 26);
  expect([timeline, first.severity]).toEqual([[`${day} opened`], "critical"]);
});

it.each([
  ["a holiday on Monday", (day) => day !== 21, ["21 opened warning", "22 resolved warning"]],
  ["a holiday on Friday", (day) => day !== 18, ["18 opened warning", "21 resolved warning"]],
  ["a stop on Wednesday", (day) => day < 23, ["23 opened warning", "24 worsened critical"]],
  ["a stop on Friday", (day) => day < 18, ["18 opened warning", "21 worsened critical"]],
])("makes work that rests at weekends critical only on its second missed day: %s", (_, runsOn, expected) => {
  const run = dbtRun(26, (day) => (isWeekday(day) && runsOn(day) ? "abc" : ""));
  const besideAnother = [...run, ...daily(26, () => model("late"), 14)];
  for (const jobs of [dag(26, (day) => isWeekday(day) && runsOn(day)), besideAnother]) {
    const { timeline, events, first } = track(jobs, 26, 3 * HOUR);
    expect(timeline.map((line, i) => `${line} ${events[i].finding.severity}`)).toEqual(expected);
    expect(first.summary).toContain("may be a holiday");
  }
});

it("does not take a stop in the middle of a working day for a holiday", () => {
  const jobs = every(1, 0, 23.45, (day, i) => isWeekday(day) && i % 24 >= 8 && i % 24 < 18 && task("ingest", "a"));
  expect(track(jobs, 24, 3 * HOUR).first.severity).toBe("critical");
});

describe("a task with generated names", () => {
  const nameOn = (day) =>
    createHash("sha256")
      .update(`${day}`)
      .digest("base64")
      .replace(/[^a-z]/g, "")
      .slice(0, 8);
  const stagedBy = (dagOn, sql) =>
    daily(24, (day) => dagOn(day) && { ...task(dagOn(day), "a"), query: sql(nameOn(day)), destination: undefined });

  describe.each([
    ["table", (name) => `CREATE TABLE stage.orders_${name} AS SELECT id, total FROM raw.orders`],
    ["alias", (name) => `SELECT id, total FROM raw.orders AS t_${name}`],
  ])("for its %s", (_, sql) => {
    it("has not stopped when its DAG is renamed", () =>
      expect(
        track(
          stagedBy((day) => (day < 18 ? "old" : "new"), sql),
          24,
        ).timeline,
      ).toEqual([]));

    it("has stopped, whatever else is new, and whoever tries its SQL", () => {
      const others = [
        ...daily(24, (day) => day >= 18 && task("other", "b")),
        ...daily(
          19,
          (day) => day === 18 && { query: sql("mine"), principal: "kim@example.com", destination: undefined },
        ),
      ];
      expect(track([...stagedBy((day) => day < 18 && "old", sql), ...others], 24).timeline).toEqual(["18 opened"]);
    });
  });
});

it("finds an account's nightly run that stops while its hourly one goes on", () => {
  const { first } = track([...dbtRun(14, () => "abc"), ...every(2, 0, 17, () => model("live"))], 17);
  expect(first.summary).toContain("3 workloads have stopped");
});

it("stays open until the stopped run is back, whatever else its account runs", () => {
  const jobs = [...dbtRun(20, (day) => (day < 14 || day > 17 ? "abc" : "")), ...daily(20, () => model("late"), 14)];
  const { timeline, first } = track(jobs, 20, 3 * HOUR);
  expect(timeline).toEqual(["14 opened", "18 resolved"]);
  expect(first.summary).toContain("3 workloads have stopped");
});

it.each([
  ["nightly", () => "abc"],
  ["weekday", (day) => (isWeekday(day) ? "abc" : "")],
])("makes one note of a retired model that had an hour to itself, beside %s ones", (_, namesOn) => {
  const jobs = [...dbtRun(34, namesOn), ...daily(34, () => model("early"), 4), ...daily(19, () => model("late"), 14)];
  const { timeline, loudRules } = track(jobs, 34, 6 * HOUR);
  expect([timeline, loudRules]).toEqual([["19 opened", "28 expired"], []]);
});

it("reports a whole run that stops while such a note is open", () => {
  const { last } = track([...dbtRun(18, () => "abc"), ...daily(15, () => model("late"), 14)], 20, 6 * HOUR);
  expect(last).toMatchObject({ severity: "critical", summary: expect.stringContaining("3 workloads") });
});

it("makes only a note of an account's one model, and lets it expire", () => {
  const { timeline, first } = track(
    dbtRun(14, () => "a"),
    30,
  );
  expect([timeline, first.severity]).toEqual([["14 opened", "23 expired"], "info"]);
});

it.each([
  ["one retired model", dbtRun(30, (day) => (day < 18 ? "abc" : "ab"))],
  ["weekends", dag(30, isWeekday)],
  ["office hours", every(1, 0, 30, (day, i) => isWeekday(day) && i % 24 >= 8 && i % 24 < 18 && task("ingest", "a"))],
  ["a change to summer time", [...dag(20, () => true), ...daily(30, (day) => day >= 20 && task("ingest", "a"), 6)]],
  ["a renamed DAG", [...dag(18, () => true), ...dag(30, (day) => day >= 18, "ingest_new")]],
  [
    "a new service account",
    dbtRun(
      30,
      () => "abc",
      (day) => ({ principal: `${day < 18 ? "a" : "b"}@example.com` }),
    ),
  ],
  ["a DAG that someone starts now and then", dag(30, (day) => [0, 8, 11].includes(day))],
  ["a DAG that ran for three days", dag(3, () => true)],
  [
    "a run that fails, which has its own rule",
    dbtRun(
      30,
      () => "abc",
      (day) => day >= 18 && failing("notFound"),
    ),
  ],
  [
    "a developer's holiday",
    atOddTimes(daily(18, () => [..."ab"].map((name) => model(name, { target: "dev", dataset: "dbt_kim" })))),
  ],
  [
    "a service account's dashboard on a holiday",
    daily(30, (day) => isWeekday(day) && day !== 21 && [..."ab"].map((name) => select(name, ROBOT))),
  ],
  ["a dashboard that nobody opens", daily(18, () => [select("a", "bi@example.com"), select("b", "bi@example.com")])],
])("stays quiet for %s", (_, jobs) => expect(track(jobs, 30).timeline).toEqual([]));

it.each([
  ["its project is read, and has no job", { scope: { project: "example-shop", region: "us" } }, 1],
  ["only another project could be read", { scope: { project: "other", region: "us" } }, 0],
  ["an export has ended", {}, 0],
])("when %s", (_, batch, count) => {
  const { state, config } = playAll(dag(14, () => true));
  expect(cycle(state, [], timeOf(14), timeOf(16), config, batch).events).toHaveLength(count);
});

it.each([
  ["one model two hours later", "z", 7],
  ["one model two hours earlier", "z", 3],
  ["a larger run two hours later", "vwxyz", 7],
])("finds a dbt run that stops while its account goes on with %s", (_, names, hour) => {
  const other = daily(22, () => [...names].map((name) => model(name)), hour);
  const { timeline, first } = track(
    [...dbtRun(22, (day) => (day < 15 || day > 19 ? "abc" : "")), ...other],
    22,
    3 * HOUR,
  );
  expect([timeline, first.severity]).toEqual([["15 opened", "20 resolved"], "critical"]);
  expect(first.title).toMatch(/^3 dbt jobs of .* have not run since Mon 16 Mar/);
});

it.each([
  ["rests at weekends", dbtRun(30, (day) => (isWeekday(day) ? "abc" : ""))],
  ["loses most of its models", dbtRun(30, (day) => (day < 18 ? "abcd" : "a"))],
  ["has all its models renamed", dbtRun(30, (day) => (day < 18 ? "abc" : "def"))],
  ["moves by an hour", [...dbtRun(18, () => "ab"), ...daily(30, (day) => day >= 18 && [model("a"), model("b")], 6)]],
])("stays quiet for one of an account's two runs that %s", (_, jobs) => {
  expect(track([...jobs, ...daily(30, () => model("z"), 7)], 30, 6 * HOUR).timeline).toEqual([]);
});
