import { describe, expect, it } from "vitest";
import { HOUR } from "../../../src/base/units.js";
import { repeat } from "../../rig/engine.js";
import {
  DEVELOPER,
  atOddTimes,
  daily,
  every,
  failing,
  follow,
  isWeekday,
  jobAt,
  model,
  select,
  task,
  timeOf,
  usd,
} from "../../rig/histories.js";

const track = (jobs, options) => follow("pipeline-failure", jobs, options);
const BROKEN = failing("invalidQuery", "Unrecognized name: segment at [3:9]");
const CANCELLED = failing("stopped", "Job execution was cancelled: User requested cancellation");
const breaking = (failure, fields = model("orders")) => daily(8, (day) => ({ ...fields, ...(day >= 5 && failure) }));
const byHand = (fields) =>
  [
    [0, 9.2],
    [1, 14.7],
    [2, 11.4],
    [3, 16.1],
    [4, 10.3],
    [7, 13.1],
    [7, 13.2],
  ].map(([day, hour]) => jobAt(timeOf(day, hour), { ...fields, ...(day === 7 && BROKEN) }));
const hourly = { everyMs: HOUR, days: 8 };

it("reports once the time for a retry has passed, counts every attempt, and resolves on a success", () => {
  const attempt = { ...model("orders"), ...BROKEN, slotMs: 2 * HOUR };
  const jobs = daily(8, (day) => (day === 5 || day === 6 ? repeat(9, attempt) : model("orders")));
  const { timeline, hoursAfter, first, last } = track(jobs, hourly);
  expect([timeline, hoursAfter(5)]).toEqual([["5 opened", "7 resolved"], 7]);
  expect(first).toMatchObject({
    severity: "critical",
    title: "model.shop.orders fails on an error in its SQL or data since Sat 7 Mar",
  });
  expect(last.summary).toMatch(/^18 attempts have failed, and wasted 36 slot-hours\. It last succeeded on Fri 6 Mar/);
  expect(last.resolution.summary).toBe("It succeeded on Mon 9 Mar 05:01 UTC, after 18 failed attempts.");
});

it.each([
  ["quota", "quotaExceeded", "Custom quota exceeded", /quota/],
  ["rate-limit", "rateLimitExceeded", "Exceeded rate limits", /backoff/],
  ["bytes-cap", "bytesBilledLimitExceeded", "", /maximum_bytes_billed/],
  ["access", "accessDenied", "Access Denied: Table shop:raw.orders", /access/],
  ["missing-table", "notFound", "Not found: Table shop:raw.orders", /creates the table/],
  [
    "streaming-buffer",
    "invalidQuery",
    "UPDATE or DELETE statement over table p.d.t would affect rows in the streaming buffer, which is not supported",
    /newest rows/,
  ],
  ["concurrent-update", "invalidQuery", "Could not serialize access to table", /one after the other/],
  ["concurrent-update", "invalidQuery", "Transaction is aborted due to concurrent update", /one after the other/],
  ["query", "invalidQuery", "Syntax error", /an edit/],
  ["cancelled", "stopped", "User requested cancellation", /timeout/],
  ["backend", "internalError", "", /retry/],
  ["other", "responseTooLarge", "", /Open the job/],
])("classes an error as %s, from %s", (failure, reason, message, advice) => {
  const { first } = track(breaking(failing(reason, message)));
  expect([first.evidence.failure, first.fixes[0].title]).toEqual([failure, expect.stringMatching(advice)]);
});

it("prices the bytes that cancelled jobs were billed", () => {
  const jobs = daily(8, (day) => ({ ...model("orders"), ...(day >= 5 && CANCELLED), ...usd(20) }));
  expect(track(jobs).last.impact.usdPerWeek).toBeCloseTo(60);
});

it("follows a model into the edit that broke it", () => {
  const { first } = track(
    breaking({ ...model("orders", { from: "raw.orders JOIN raw.customers USING (k)" }), ...BROKEN }),
  );
  expect(first.explanation).toBe("Its SQL has changed since it last succeeded.");
});

it.each([
  ["a statement that writes a table", { query: "INSERT INTO marts.orders SELECT k FROM raw.orders" }],
  ["a service account's export", select("orders", "export@shop.iam.gserviceaccount.com")],
])("watches %s, with no tool's mark", (_, fields) => {
  expect(track(breaking(BROKEN, fields)).timeline).toEqual(["5 opened"]);
});

it.each([
  ["each night", breaking(BROKEN, select("orders")), "6 opened"],
  ["every ten minutes", every(1 / 6, 0, 4, (day) => ({ ...select("orders"), ...(day === 3 && BROKEN) })), "3 opened"],
])("watches a script that reads %s under a user's account, from its second failure", (_, jobs, line) => {
  expect(track(jobs).timeline).toEqual([line]);
});

it("reports a weekly model that has succeeded twice", () => {
  const jobs = daily(15, (day) => day % 7 === 0 && { ...model("orders"), ...(day === 14 && BROKEN) });
  expect(track(jobs).timeline).toEqual(["14 opened"]);
});

it("does not wait for tomorrow's run after a brief error", () => {
  expect(track(breaking(failing("backendError")), hourly).hoursAfter(5)).toBe(7);
});

it("makes one incident of the models that cannot read one table", () => {
  const denied = failing("accessDenied", "Access Denied: Table shop:raw.payments: User does not have permission");
  const { events } = track(["a", "b", "c"].flatMap((name) => breaking(denied, model(name))));
  expect([events.length, new Set(events.map(({ finding }) => finding.incidentId)).size]).toEqual([3, 1]);
});

/** It fails every half hour from midnight until its table arrives. */
const sensor = (arrivesOn) =>
  every(0.5, 0, 8, (day, i) => {
    const hour = (i % 48) / 2;
    return hour <= arrivesOn(day) && { ...model("ready"), ...(hour < arrivesOn(day) && failing("notFound")) };
  });

it("reports a check that waits for a table only when the table is far later than usual", () => {
  const { timeline, suppressions } = track(
    sensor((day) => (day === 6 ? 20 : 3)),
    hourly,
  );
  expect([timeline, suppressions]).toEqual([
    ["6 opened", "6 resolved"],
    ["never-worked", "routine-failure"],
  ]);
});

it.each([
  [
    "a failure that a retry fixes",
    daily(8, (day) => [...(day === 5 ? [{ ...model("orders"), ...BROKEN }] : []), model("orders")]),
  ],
  [
    "a retry that takes three hours, as every run does",
    [
      ...daily(8, () => ({ ...model("orders"), minutes: 180 })),
      jobAt(timeOf(5, 4.5), { ...model("orders"), ...BROKEN }),
    ],
  ],
  ["one failure of an hourly task", every(1, 0, 8, (_, i) => ({ ...model("orders"), ...(i === 130 && BROKEN) }))],
  ["one cancel", daily(8, (day) => ({ ...model("orders"), ...(day === 5 && CANCELLED) }))],
  ["a probe that has always failed", daily(8, () => ({ ...model("orders"), ...failing("notFound") }))],
  ["a query that a person runs on most days", byHand(select("orders"))],
  [
    "a table that a person rebuilds on most days",
    byHand({ query: "CREATE OR REPLACE TABLE kim.t AS SELECT k FROM a.b" }),
  ],
  ["one failure of a user's daily report", daily(8, (day) => ({ ...select("orders"), ...(day === 5 && BROKEN) }))],
  ["a model that succeeded only once", daily(8, (day) => ({ ...model("orders"), ...(day > 0 && BROKEN) }))],
  [
    "a brief error that the next run, three hours later, does not have",
    every(3, 0, 8, (_, i) => ({ ...model("orders"), ...(i === 44 && failing("backendError")) })),
  ],
  ["a lack of memory, which has its own rule", breaking(failing("resourcesExceeded"))],
])("stays quiet for %s", (_, jobs) => expect(track(jobs, hourly).timeline).toEqual([]));

describe.each([
  ["a developer's dataset", DEVELOPER],
  ["a pull request's dataset", model("orders", { target: "ci", dataset: "dbt_cloud_pr_12_7" })],
  [
    "the dataset business_development",
    { ...task("partners", "a"), query: "INSERT business_development.fees SELECT 1" },
  ],
  ["the project dev-portal-prod", { ...task("partners", "a"), project: "dev-portal-prod" }],
])("a failure in %s", (_, fields) => {
  const failsFromDay8 = (day) => ({ ...fields, ...(day >= 8 && BROKEN) });

  it("is suppressed by name when it runs at odd times on working days", () => {
    expect(track(atOddTimes(daily(11, (day) => (isWeekday(day) ? failsFromDay8(day) : []))), hourly)).toMatchObject({
      timeline: [],
      suppressions: ["development"],
    });
  });

  it.each([
    ["every night", daily(11, failsFromDay8)],
    ["around the clock", every(0.37, 0, 11, failsFromDay8)],
  ])("is reported when it has run %s for days", (_, jobs) =>
    expect(track(jobs, hourly).timeline).toEqual(["8 opened"]),
  );
});

const FEES = { ...task("partners", "a"), query: "INSERT business_development.fees SELECT 1" };
const onDays = (fields, runsOn) => daily(25, (day) => (runsOn(day) ? { ...fields, ...(day === 24 && BROKEN) } : []));

it.each([
  ["reported for a task that waits for a sensor each night", atOddTimes(onDays(FEES, () => true)), ["24 opened"]],
  ["reported for a weekly task", onDays(FEES, (day) => day % 7 === 3), ["24 opened"]],
  ["suppressed for a developer who builds each working morning", onDays(DEVELOPER, isWeekday), []],
  ["suppressed for a developer who builds at odd times all week", atOddTimes(onDays(DEVELOPER, () => true)), []],
])("a failure under a development name is %s", (_, jobs, timeline) =>
  expect(track(jobs, { days: 26 }).timeline).toEqual(timeline),
);

it.each([
  ["cancelled-once", daily(8, (day) => ({ ...model("orders"), ...(day === 5 && CANCELLED) }))],
  ["run-by-hand", byHand({ query: "CREATE OR REPLACE TABLE kim.t AS SELECT k FROM a.b" })],
  ["never-worked", daily(8, (day) => ({ ...model("orders"), ...(day > 0 && BROKEN) }))],
])("lists a failure that it does not report as %s", (name, jobs) =>
  expect(track(jobs, hourly).suppressions).toEqual([name]),
);
