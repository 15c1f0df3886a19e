import { describe, expect, it } from "vitest";
import { sumOf } from "../../../src/base/statistics.js";
import { DAY, HOUR } from "../../../src/base/units.js";
import { openClient } from "../../../src/sources/bigquery/client.js";
import { listReadableScopes } from "../../../src/sources/bigquery/discover.js";
import { readDays } from "../../../src/workloads/history/daily-totals.js";
import { row } from "../../rig/rows.js";
import { april, useBigQuery } from "./setup.js";

const { bigquery, configOf, open, schedule } = await useBigQuery();

const job = (project_id, time, more = {}) =>
  row({ project_id, creation_time: april(time), folder_numbers: [8, 7], ...more });
const settings = (discover = {}, more = {}) => ({
  projects: [],
  discover: { parent: "organizations/1", regions: ["us"], ...discover },
  ...more,
  bigquery: { billingProject: "ops", ...more.bigquery },
});
const FOLDER = { parent: "folders/7" };

const sourcesOf = ({ sources }) => sources.map(({ source, status }) => `${source} ${status}`);
const sent = (purpose) => bigquery.queries.filter(({ labels }) => labels.slotwatch === purpose);
const projectsIn = (queries) => queries.map(({ views }) => views.map(({ project }) => project).join());
const deny = (project, kind = "denied") => bigquery.fail({ kind, project, view: "JOBS_BY_PROJECT" });

/** Each project's jobs in the stored accounts. */
async function storedJobs(cycles) {
  const counts = {};
  for (const { project, days } of (await cycles.state()).engine.accounts.values())
    counts[project] = (counts[project] ?? 0) + sumOf(readDays(days), ({ totals }) => totals.jobs);
  return counts;
}

describe("discovery", () => {
  it("finds each project and region, less those that are left out, and reads them together", async () => {
    bigquery.rows = [
      job("shop", "01T00:30"),
      job("ads", "01T00:40"),
      job("shop", "01T00:50", { region: "eu" }),
      job("sandbox-1", "01T00:30"),
    ];
    const cycles = schedule(settings({ regions: undefined, exclude: ["sandbox-*"] }));
    const summary = await cycles.at(april("01T02:00"));
    expect(summary).toMatchObject({ ok: true, jobsRead: 3, warnings: [] });
    expect(sourcesOf(summary)).toEqual([
      "organizations/1 current",
      "ads/us current",
      "shop/us current",
      "shop/eu current",
    ]);
    expect(projectsIn(sent("summaries")).sort()).toEqual(["ads,shop", "shop"]);
    expect(summary.bytesBilled).toBe(sumOf(bigquery.queries, ({ bytesBilled }) => bytesBilled));
    expect(new Set(bigquery.queries.map(({ billingProject }) => billingProject))).toEqual(new Set(["ops"]));
  });

  it("picks up a new project in the next cycle, and a new region within a day", async () => {
    bigquery.rows = [job("shop", "01T00:30"), job("new", "01T02:10"), job("far", "01T02:10", { region: "asia-east1" })];
    // The search itself runs a job in each region, which must not make that region one to watch.
    bigquery.rows.push(job("ops", "01T02:00", { job_id: "slotwatch_1", region: "eu" }));
    const cycles = schedule(settings({ regions: undefined }, { bigquery: { backfill: "2d" } }));
    await cycles.at(april("01T02:00"));
    bigquery.queries.length = 0;
    expect(sourcesOf(await cycles.at(april("01T03:00")))).toContain("new/us current");
    expect(sent("discovery")).toHaveLength(1);
    expect((await cycles.at(april("02T01:00"))).ok).toBe(true);
    expect(await storedJobs(cycles)).toEqual({ shop: 1, new: 1, far: 1 });
  });

  it("reads a region of Omni from the region that it is paired with", async () => {
    bigquery.rows = [job("shop", "01T00:30", { region: "aws-us-east-1" })];
    const summary = await schedule(settings({ regions: undefined })).at(april("01T02:00"));
    expect([sourcesOf(summary).at(-1), summary.jobsRead]).toEqual(["shop/aws-us-east-1 current", 1]);
    expect(sent("summaries").map(({ location }) => location)).toEqual(["us-east4"]);
  });

  it("keeps to the folder, even when its view is of a larger one", async () => {
    bigquery.rows = [
      job("shop", "01T00:30"),
      job("aside", "01T00:30", { folder_numbers: [9] }),
      job("top", "01T00:30", { folder_numbers: undefined }),
    ];
    expect(sourcesOf(await schedule(settings(FOLDER)).at(april("01T02:00")))).toEqual([
      "folders/7 current",
      "shop/us current",
    ]);
  });

  it("says what to check when it finds nothing", async () => {
    const { ok, warnings } = await schedule(settings(FOLDER)).at(april("01T02:00"));
    expect([ok, warnings]).toEqual([true, [expect.stringContaining("Check that ops is directly in it")]]);
  });

  it("reads a project that is also listed only once", async () => {
    bigquery.rows = [job("shop", "01T00:30")];
    const listed = { projects: [{ id: "shop", regions: ["us"] }] };
    expect(await schedule(settings({}, listed)).at(april("01T02:00"))).toMatchObject({ ok: true, jobsRead: 1 });
  });

  it("goes on with the known projects while the organization's view is denied, and alerts once", async () => {
    bigquery.rows = [0, 1, 2, 3, 4].map((hour) => job("shop", `01T0${hour}:30`));
    const cycles = schedule(settings());
    await cycles.at(april("01T01:05"));
    bigquery.fail({ kind: "denied", view: "JOBS_BY_ORGANIZATION" });
    for (const hour of [2, 3, 4, 5]) {
      const summary = await cycles.at(april(`01T0${hour}:05`));
      expect(sourcesOf(summary)).toEqual(["organizations/1 failed", "shop/us current"]);
    }
    expect(await storedJobs(cycles)).toEqual({ shop: 5 });
    expect(cycles.slack.notices).toMatchObject([
      { kind: "source-failing", error: expect.stringContaining("on the organization of ops") },
    ]);
  });

  it.each([
    ["asia-east2", [expect.stringMatching(/not searched in asia-east2\. .*discover\.regions/)]],
    ["me-central2", []],
  ])("goes on when it may not search %s, and warns unless few accounts may", async (region, warnings) => {
    bigquery.rows = [job("shop", "01T00:30")];
    bigquery.fail({ kind: "denied", sql: `region-${region}` });
    expect(await schedule(settings({ regions: undefined })).at(april("01T02:00"))).toMatchObject({
      ok: true,
      warnings,
    });
  });

  it.each([
    ["an organization", {}, ["shop", "idle"]],
    ["a folder", FOLDER, ["shop"]],
  ])("knows which projects of %s have no job that it left unread", async (_, parent, expected) => {
    bigquery.rows = ["shop", "denied", "sandbox"].map((project) => job(project, "01T00:30"));
    deny("denied");
    const config = configOf(settings({ ...parent, exclude: ["sandbox"] }));
    const period = { fromMs: +new Date(april("01T00:00")), toMs: +new Date(april("01T02:00")) };
    const { isRead } = await listReadableScopes(await openClient(config), config, period);
    const read = (region) => ["shop", "idle", "denied", "sandbox"].filter((project) => isRead({ project, region }));
    expect([read("us"), read("eu")]).toEqual([expected, []]);
  });

  it.each([
    [{ parent: "123" }, /discover.parent: expected organizations\/NUMBER or folders\/NUMBER/],
    [{ parent: "folders/1 OR TRUE" }, /discover.parent/],
  ])("refuses %j", (discover, message) => {
    expect(() => configOf(settings(discover))).toThrow(message);
  });

  it("needs a billing project", () => {
    expect(() => configOf({ discover: FOLDER })).toThrow(/bigquery.billingProject: missing/);
  });
});

describe("an idle project", () => {
  it("is not queried, and its late and long jobs are still counted once", async () => {
    bigquery.rows = [job("shop", "01T00:30"), job("long", "01T00:30", { end_time: april("02T09:30") })];
    const cycles = schedule(settings());
    for (const time of ["01T01:05", "01T04:05"]) await cycles.at(april(time));
    bigquery.queries.length = 0;
    await cycles.at(april("01T05:05"));
    expect([projectsIn(sent("summaries")), sent("counts")]).toEqual([["long"], []]);
    bigquery.rows.push(job("shop", "01T02:30"));
    for (const time of ["01T06:05", "02T10:05", "02T11:05"]) await cycles.at(april(time));
    expect(await storedJobs(cycles)).toEqual({ shop: 2, long: 1 });
  });

  it("has its idle days skipped in a backfill, but not one in which a later job was queued", async () => {
    bigquery.rows = [
      job("shop", "03T20:00", { end_time: april("05T01:00") }),
      job("old", "01T01:00", { end_time: april("02T12:00") }),
    ];
    const summary = await schedule(settings({}, { bigquery: { backfill: "8d" } })).at(april("10T00:00"));
    expect([summary.jobsRead, projectsIn(sent("summaries")).sort()]).toEqual([2, ["old", "shop", "shop", "shop"]]);
  });
});

describe("a project whose own view cannot be read", () => {
  it("is costed from the organization's view, and listed once with the others, with no alert", async () => {
    const hours = [0, 1, 2, 3, 4];
    bigquery.rows = ["shop", "hr", "legal"].flatMap((project) => hours.map((hour) => job(project, `01T0${hour}:30`)));
    for (const project of ["hr", "legal"]) deny(project);
    const cycles = schedule(settings());
    for (const hour of hours) {
      expect(await cycles.at(april(`01T0${hour + 1}:05`))).toMatchObject({
        ok: true,
        notJudged: { "totals-only": 2 },
        warnings: [expect.stringMatching(/hr\/us, legal\/us are costed and not judged.*resourceViewer on hr/)],
      });
    }
    expect([await storedJobs(cycles), cycles.slack.notices]).toEqual([{ shop: 5, hr: 5, legal: 5 }, []]);

    bigquery.faults = [];
    expect(await cycles.at(april("01T06:05"))).toMatchObject({ ok: true, warnings: [] });
    expect(await storedJobs(cycles)).toEqual({ shop: 5, hr: 5, legal: 5 });
  });

  const nightly = (project, night, more = {}) =>
    ["a", "b"].map((name) =>
      job(project, "01T02:10", {
        creation_time: april("01T02:10") + night * DAY,
        query: `INSERT marts.${name} SELECT 1`,
        labels: { "airflow-dag": "nightly", "airflow-task": name },
        ...more,
      }),
    );

  it.each([
    ["is deleted", "not-found", [], []],
    ["moves out of the folder", "denied", nightly("shop", 10, { folder_numbers: [9] }), []],
    ["only stops its jobs", undefined, [], ["missed-schedule"]],
  ])("keeps its cost, and is late only if it can be read, when it %s", async (_, fault, later, rules) => {
    bigquery.rows = [...Array.from({ length: 10 }, (_, night) => nightly("shop", night)).flat(), ...later];
    const cycles = schedule(settings(FOLDER, { bigquery: { backfill: "10d" } }));
    await cycles.at(april("10T20:00"));
    if (fault) deny("shop", fault);
    for (const hour of [0, 1, 2, 3])
      expect(await cycles.at(april("11T20:00") + hour * HOUR)).toMatchObject({ ok: true, warnings: [] });
    expect((await cycles.state()).engine.ledger.openFindings().map(({ rule }) => rule)).toEqual(rules);
    expect([await storedJobs(cycles), cycles.slack.notices.length]).toEqual([{ shop: 20 }, rules.length]);
    const later50Days = await cycles.at(april("11T20:00") + 50 * DAY);
    expect(sourcesOf(later50Days)).toEqual(["folders/7 current"]);
  });
});

describe("projects that share a query", () => {
  const projects = ["a", "b", "c", "d", "e"];

  it("get the same summaries as when each is read by itself, even with the same job ids", async () => {
    bigquery.rows = projects.flatMap((project, i) => [
      job(project, "01T00:30", {
        job_id: "script",
        statement_type: "SCRIPT",
        labels: { "airflow-dag": project, "airflow-task": "t" },
      }),
      job(project, "01T00:31", { job_id: "child", parent_job_id: "script", total_slot_ms: 1000 * i }),
      job(project, `01T01:1${i}`, { job_id: "open", end_time: april("01T09:00") }),
    ]);
    const nowMs = (bigquery.nowMs = april("01T02:00"));
    const firstSlices = (feeds) =>
      Promise.all(feeds.map(async (feed) => (await feed.read(undefined, nowMs).next()).value.batch));
    const together = await firstSlices((await (await open(settings())).discovery.find({ nowMs })).feeds);
    expect(sent("summaries")).toHaveLength(1);
    const apart = await firstSlices((await open({ projects: projects.map((id) => ({ id, regions: ["us"] })) })).feeds);
    expect(together).toEqual(apart);
    expect(together.map(({ summaries, open }) => [summaries.length, open.length])).toEqual(Array(5).fill([2, 1]));
  });

  it("are not held back by one that is too slow, which is then read by itself", async () => {
    bigquery.rows = projects.flatMap((project) => [0, 1, 2].map((hour) => job(project, `01T0${hour}:30`)));
    const cycles = schedule(settings());
    await cycles.at(april("01T01:05"));
    bigquery.runMs = ({ sql }) => (sql.includes("`c.region") && sql.includes("job_stages") ? DAY : 1000);
    expect(await cycles.at(april("01T02:05"))).toMatchObject({
      ok: true,
      warnings: [expect.stringMatching(/c\/us .* without plans/)],
    });
    bigquery.queries.length = 0;
    await cycles.at(april("01T03:05"));
    expect(projectsIn(sent("summaries")).sort()).toEqual(["a,b,d,e", "c", "c"]);
    expect(await storedJobs(cycles)).toEqual({ a: 3, b: 3, c: 3, d: 3, e: 3 });
  });

  it.each([
    ["refused", [expect.stringContaining("A query of several projects failed, so fewer were read at a time")]],
    ["resources", []],
  ])("are read in halves when the whole group's query is %s", async (kind, warnings) => {
    bigquery.rows = projects.map((project) => job(project, "01T00:30"));
    // Only a query of five views has this parameter.
    bigquery.fail({ kind, sql: "@created_4" });
    const cycles = schedule(settings());
    expect(await cycles.at(april("01T01:05"))).toMatchObject({ ok: true, jobsRead: 5, warnings });
    expect(projectsIn(sent("summaries")).slice(-2).sort()).toEqual(["a,b", "c,d,e"]);
  });

  it("share one alert when they all fail, and one when they recover", async () => {
    bigquery.rows = projects.flatMap((project) => [0, 1, 2, 3].map((hour) => job(project, `01T0${hour}:30`)));
    const cycles = schedule(settings());
    await cycles.at(april("01T01:05"));
    bigquery.fail({ kind: "queue-full", sql: "picks" });
    for (const hour of [2, 3, 4]) await cycles.at(april(`01T0${hour}:05`));
    bigquery.faults = [];
    await cycles.at(april("01T05:05"));
    expect(cycles.slack.notices.map(({ kind, source }) => `${kind} ${source}`)).toEqual([
      "source-failing a/us, b/us, c/us and 2 more",
      "source-recovered a/us, b/us, c/us and 2 more",
    ]);
  });
});
