// Every job counts once, whatever the order, overlap or lateness of its row.
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { runCycle } from "../../src/app/cycle.js";
import { calendarIn } from "../../src/base/calendar.js";
import { DAY, HOUR, MINUTE } from "../../src/base/units.js";
import { top } from "../../src/index.js";
import { openBigQuerySource } from "../../src/sources/bigquery/index.js";
import { loadState } from "../../src/state/index.js";
import { ALL_DAYS, readCostRows } from "../../src/usage/cost-rows.js";
import { findNewJobs, markWithoutIds, recordJobIds } from "../../src/usage/history/counted-jobs.js";
import { emptyUsage } from "../../src/usage/history/history.js";
import { readDays } from "../../src/workloads/history/daily-totals.js";
import { labelIn } from "../../src/workloads/label-set.js";
import { costing, dbt, usdByKey, withExports } from "../rig/bill.js";
import { day, memorySink, virtualClock } from "../rig/cycle.js";
import { job } from "../rig/jobs.js";
import { row } from "../rig/rows.js";
import { useBigQuery } from "../sources/bigquery/setup.js";

const { bigquery, configOf } = await useBigQuery();

/** Cycles that read BigQuery into this store. */
const schedule = (settings, store) => ({
  async at(nowMs) {
    bigquery.nowMs = nowMs;
    const config = configOf({ destinations: { slack: { type: "slack" } }, ...settings });
    const [source, clock] = [await openBigQuerySource(config), virtualClock()];
    return runCycle(config, { source, store, sinks: new Map([["slack", memorySink(1, 0, clock)]]), nowMs, clock });
  },
});

const ZONES = ["UTC", "Asia/Kolkata", "America/St_Johns", "Asia/Kathmandu", "America/New_York"];
const CHANGES = [
  {},
  { workloadLabels: ["team"] },
  { ignore: [{ labels: { team: "a" } }] },
  { ignore: [{ principal: "ben@*" }] },
];

/** Half of them end within an hour of a local midnight. */
const jobsOver = (days, maxLength) =>
  fc.array(
    fc.record({
      minute: fc.oneof(
        fc.integer({ min: 0, max: days * 1440 - 1 }),
        fc
          .tuple(fc.nat(days - 1), fc.constantFrom(180, 1080), fc.nat(59))
          .map(([d, hour, minute]) => 1440 * d + hour + minute),
      ),
      lasts: fc.constantFrom(1, 1, 50, 200),
      usd: fc.integer({ min: 1, max: 50 }),
      team: fc.constantFrom("a", "b", undefined),
      who: fc.constantFrom("ana", "ben"),
      model: fc.constantFrom("orders", "stock", undefined),
      lateMinutes: fc.constantFrom(0, 0, 0, 20, 200, 1500),
      /** Which of the later exports have it again. */
      again: fc.nat(255),
    }),
    { minLength: 5, maxLength, size: "max" },
  );

function rowOf({ minute, lasts, usd, team, who, model }, i, fromMs = day(5)) {
  const endMs = fromMs + minute * MINUTE + 7000;
  const query = model ? dbt(model) : `SELECT once FROM adhoc.t${"x".repeat(i)}`;
  return costing(usd, endMs, {
    job_id: `j${i}`,
    creation_time: endMs - lasts * MINUTE,
    user_email: `${who}@example.com`,
    query,
    labels: team ? { team } : {},
  });
}

function sums(entries) {
  const all = {};
  for (const [key, jobs, usd] of entries)
    all[key] = [(all[key]?.[0] ?? 0) + jobs, Math.round((all[key]?.[1] ?? 0) + usd)];
  return Object.fromEntries(Object.entries(all).filter(([, [jobs]]) => jobs !== 0));
}

async function expectTotals(store, rows, timeZone) {
  const calendar = calendarIn(timeZone);
  const { engine } = await loadState(store, { settings: { timeZone }, days: () => ALL_DAYS });
  const direct = rows.map((one) => ({
    ...one,
    day: calendar.dayOf(Date.parse(one.end_time)),
    usd: (6.25 * one.total_bytes_billed) / 2 ** 40,
  }));
  const stored = readCostRows(engine.usage, ALL_DAYS, { timeZone, pricing: {} });
  expect(
    sums(
      stored.map(({ day, key, cost }) => [
        `${day} ${key.principal} ${labelIn(key.labels, "team")}`,
        cost.jobs,
        cost.usd,
      ]),
    ),
  ).toEqual(
    sums(direct.map(({ day, user_email, labels, usd }) => [`${day} ${user_email} ${labels[0]?.value}`, 1, usd])),
  );
  // The rules read these.
  const ofAccounts = [...engine.accounts.values()].flatMap(({ principal, days }) =>
    readDays(days).map(({ day, totals }) => [`${day} ${principal}`, totals.jobs, 0]),
  );
  expect(sums(ofAccounts)).toEqual(sums(direct.map(({ day, user_email }) => [`${day} ${user_email}`, 1, 0])));
}

describe("from exports", () => {
  it("the stored totals equal the direct ones, for overlapping, late and shuffled exports under a changing configuration", async () => {
    const exports = fc.array(fc.record({ change: fc.constantFrom(...CHANGES), order: fc.nat(9) }), {
      minLength: 2,
      maxLength: 6,
    });
    await fc.assert(
      fc.asyncProperty(
        jobsOver(6, 40),
        exports,
        fc.constantFrom(...ZONES),
        fc.boolean(),
        async (jobs, exports, timeZone, isShuffled) => {
          const rows = jobs.map((one, i) => rowOf(one, i));
          const firstOf = ({ minute, lateMinutes }) =>
            Math.min(exports.length - 1, Math.floor(((minute + lateMinutes) * exports.length) / (6 * 1440)));
          const cut = exports.map((one, n) => ({
            ...one,
            rows: rows
              .filter((_, i) => firstOf(jobs[i]) === n || (firstOf(jobs[i]) < n && jobs[i].again & (1 << n)))
              .reverse(),
          }));
          const world = withExports({ timeZone });
          for (const { rows, change } of isShuffled ? cut.toSorted((a, b) => a.order - b.order) : cut)
            if (rows.length > 0) await world.run(rows, undefined, change);
          await expectTotals(world.store, rows, timeZone);
        },
      ),
      { seed: 2026, numRuns: 40 },
    );
  });

  it("counts each job once when the time zone changes between overlapping exports", async () => {
    const rows = Array.from({ length: 96 }, (_, i) => costing(1, day(i / 24) + 40 * MINUTE));
    const world = withExports();
    await world.run(rows.slice(0, 60));
    await world.run(rows.slice(30), undefined, { timeZone: "Asia/Kolkata" });
    expect((await world.top()).total).toMatchObject({ jobs: 96, usd: expect.closeTo(96) });
  });

  it.each(["region", "project_id"])("knows a job again when the next export gains the column %s", async (column) => {
    const rows = [1, 2, 3].map((i) => costing(10, day(i)));
    const world = withExports();
    await world.run(rows.map((one) => ({ ...one, [column]: undefined })));
    await world.run(rows);
    expect((await world.top()).total.jobs).toBe(3);
  });

  it("counts two projects' jobs of one id", async () => {
    const world = withExports();
    for (const project_id of ["shop", "ads"]) await world.run([costing(10, day(1), { job_id: "nightly", project_id })]);
    expect(usdByKey(await world.top())).toEqual({ shop: 10, ads: 10 });
  });

  it("counts two regions' jobs of one id, and knows them again in an export that has no region", async () => {
    const world = withExports();
    for (const region of ["us", "eu", undefined]) await world.run([costing(10, day(1), { job_id: "nightly", region })]);
    expect((await world.top()).total.jobs).toBe(2);
  });

  it("judges a costly job that comes a day late, and raises nothing for an export that it has seen", async () => {
    const rows = Array.from({ length: 24 * 10 }, (_, i) => costing(1, day(i / 24), { query: dbt("often") }));
    const world = withExports();
    await world.run(rows);
    expect(await world.run(rows, undefined, { workloadLabels: ["team"] })).toMatchObject({ jobsRead: 0, warnings: [] });
    expect(world.slack.notices).toEqual([]);
    await world.run([...rows, costing(1240, day(8.52), { query: dbt("often") })]);
    expect(JSON.stringify(world.slack.notices)).toContain("had one job that cost $1,240");
  });

  const script = costing(30, day(1) + 5 * MINUTE, {
    job_id: "script",
    statement_type: "SCRIPT",
    creation_time: day(1) - 5 * MINUTE,
  });
  const children = [-2, 2].map((minutes) => costing(15, day(1) + minutes * MINUTE, { parent_job_id: "script" }));

  it.each([
    ["together", [[script, ...children]]],
    ["with no children", [[script]]],
    ["after its children", [children, [script]]],
    ["before its children", [[script], children]],
    ["alone, and then again with its children", [[script], [script, ...children]]],
    [
      "with children that do not name it",
      [[script, ...children.map((one, i) => ({ ...one, parent_job_id: undefined, job_id: `script_job_ab_${i}` }))]],
    ],
  ])("counts a script's cost once when it comes %s", async (_, exports) => {
    const world = withExports();
    for (const rows of exports) await world.run(rows);
    expect((await world.top()).total.usd).toBeCloseTo(30);
  });

  describe("with neither statement_type nor parent_job_id", () => {
    const bare = (one) => ({ ...one, statement_type: undefined, parent_job_id: undefined });
    const own = children.map((one, i) => ({ ...one, job_id: `script_job_ab_${i}`, total_slot_ms: 30_000 }));
    const like = (more) => ({ ...script, job_id: "other", ...more });

    it.each([
      ["a script and its children", [script, ...own], 30, 0],
      ["each of them twice", [script, ...own, script, ...own], 30, 0],
      ["another job of the same cost", [script, like(), ...own], 60, 0],
      ["another principal's job", [like({ user_email: "kim@example.com" }), ...own], 60, 1],
      ["a job that ended before them", [like({ end_time: day(1) - 4 * MINUTE }), ...own], 60, 1],
      ["a job with other slot time", [like({ total_slot_ms: 90_000 }), ...own], 60, 1],
    ])("tells a script by its sums, given %s", async (_, rows, usd, warnings) => {
      const world = withExports();
      const summary = await world.run(rows.map(bare));
      expect((await world.top()).total.usd).toBeCloseTo(usd);
      expect(summary.warnings.filter((text) => text.includes("counted twice"))).toHaveLength(warnings);
    });
  });

  it("spreads a continuous query over the days that it runs, and counts it once when it ends", async () => {
    const at = (days, state) =>
      row({
        job_id: "stream",
        region: "us",
        continuous: true,
        state,
        creation_time: day(0),
        end_time: state === "DONE" ? day(days) : null,
        total_slot_ms: 50 * days * DAY,
      });
    const world = withExports();
    await world.run([at(2, "RUNNING")], day(2));
    expect((await world.top()).total.usd).toBeCloseTo(2 * 72);
    for (let i = 0; i < 2; i++) await world.run([at(3, "DONE")], day(4));
    expect((await world.top()).total).toMatchObject({ jobs: 1, usd: expect.closeTo(3 * 72) });
    expect(
      (await top({ rows: [at(3, "DONE")], since: new Date(day(1)), asOf: new Date(day(2)) })).total.usd,
    ).toBeCloseTo(72);
  });

  it("takes jobs as counted on days whose ids it had to drop", () => {
    const usage = emptyUsage();
    usage.scopes.set("example-shop/us", { project: "example-shop", region: "us", closedUntilMs: 0 });
    const jobs = [0, 1, 2, 3, 4].map((i) => job({ id: `j${i}`, createdMs: day(i), endedMs: day(i + 0.1) }));
    const ids = new Map();
    findNewJobs(usage, jobs, ids);
    recordJobIds(usage, ids, 3);
    const fresh = [0, 3].map((i) => ({ ...jobs[i], id: `late${i}` }));
    expect(findNewJobs(usage, [...jobs, ...fresh], new Map())).toEqual({
      jobs: [fresh[1]],
      assumedCounted: [jobs[0], jobs[1], fresh[0]],
    });
    const added = { ...jobs[0], id: "added", project: "new-project" };
    expect(findNewJobs(usage, [added], new Map()).jobs).toEqual([added]);
  });

  it("takes no job as counted in a gap between two reads", () => {
    const usage = emptyUsage();
    const jobs = [0.5, 3.5, 6.5].map((i) => job({ id: `j${i}`, createdMs: day(i), endedMs: day(i + 0.1) }));
    for (const i of [6, 0, 1]) markWithoutIds(usage, jobs[0], { fromMs: day(i), toMs: day(i + 1) });
    expect(findNewJobs(usage, jobs, new Map()).jobs).toEqual([jobs[1]]);
  });
});

describe("from BigQuery", () => {
  it("the stored totals equal the direct ones, for late rows under a changing configuration", async () => {
    const cycles = fc.array(
      fc.record({ minutes: fc.constantFrom(35, 60, 290, 700), change: fc.constantFrom(...CHANGES) }),
      { minLength: 3, maxLength: 4 },
    );
    await fc.assert(
      fc.asyncProperty(jobsOver(1, 12), cycles, fc.constantFrom(...ZONES.slice(1)), async (jobs, cycles, timeZone) => {
        const rows = jobs.map((one, i) => rowOf(one, i));
        const world = withExports({ timeZone });
        let lastMs = day(5) + 6 * HOUR;
        const early = cycles.map(({ minutes, change }) => ({
          nowMs: (lastMs += minutes * MINUTE) - minutes * MINUTE,
          change,
        }));
        // These come after every row has. The second reads the hours that the first had no time for.
        for (const { nowMs, change } of [...early, { nowMs: day(7) }, { nowMs: day(7) + HOUR }].sort(
          (a, b) => a.nowMs - b.nowMs,
        )) {
          bigquery.reset({
            rows: rows.filter(
              (one, i) => Date.parse(one.end_time) + Math.min(jobs[i].lateMinutes, 1400) * MINUTE <= nowMs,
            ),
          });
          const summary = await schedule({ timeZone, bigquery: { backfill: "6h" }, ...change }, world.store).at(nowMs);
          expect([summary.errors, summary.warnings.filter((text) => !text.startsWith("No jobs"))]).toEqual([[], []]);
        }
        await expectTotals(world.store, rows, timeZone);
      }),
      { seed: 7, numRuns: 10 },
    );
  });

  const purposes = () => bigquery.queries.map(({ labels }) => labels.slotwatch);

  it("reads only the hour that gained a row again, and nothing when no row is late", async () => {
    const rows = [1, 2, 3, 4].map((hour) => costing(1, day(5) + hour * HOUR + MINUTE, { query: dbt("often") }));
    const world = withExports();
    const { at } = schedule({ bigquery: { backfill: "8h" } }, world.store);
    bigquery.reset({ rows });
    await at(day(5) + 8 * HOUR);
    bigquery.reset({ rows });
    await at(day(5) + 9 * HOUR);
    expect(purposes()).toEqual(["summaries", "counts"]);
    bigquery.reset({
      rows: [...rows, costing(1240, day(5) + 2.5 * HOUR, { query: dbt("often"), creation_time: day(5) - HOUR })],
    });
    await at(day(5) + 10 * HOUR);
    await at(day(5) + 11 * HOUR);
    expect(purposes()).toEqual(["summaries", "counts", "summaries", "summaries", "counts"]);
    expect(usdByKey(await world.top("model"))).toEqual({ "model.shop.often": 1244 });
    const { statements } = (await loadState(world.store)).engine;
    expect([...statements.values()].map(({ history }) => readDays(history.days)[0].totals.jobs)).toEqual([5]);
  });

  it("reads an hour that was read as totals again, in full", async () => {
    const rows = [costing(7, day(5) + 20 * MINUTE, { query: dbt("orders"), labels: { team: "a" } })];
    const world = withExports();
    const { at } = schedule({ bigquery: { backfill: "1h" } }, world.store);
    bigquery.reset({ rows, runMs: ({ labels }) => (labels.slotwatch === "summaries" ? DAY : 1000) });
    await at(day(5) + HOUR);
    expect(usdByKey(await world.top("label:team"))).toEqual({ "(not kept)": 7 });
    bigquery.reset({ rows });
    for (const hour of [2, 3]) await at(day(5) + hour * HOUR);
    expect(usdByKey(await world.top("label:team"))).toEqual({ a: 7 });
  });

  it("follows a continuous query after it has left the hours that a cycle reads, and for a while the view", async () => {
    const running = (hours) => [
      row({
        job_id: "stream",
        continuous: true,
        state: "RUNNING",
        creation_time: day(5),
        total_slot_ms: 100 * hours * HOUR,
      }),
    ];
    const world = withExports();
    const { at } = schedule({}, world.store);
    for (const hours of [1, 5, 30]) {
      bigquery.reset({ rows: running(hours) });
      await at(day(5) + hours * HOUR);
    }
    expect((await world.top()).total.usd).toBeCloseTo(30 * 100 * 0.06);

    bigquery.reset({ rows: [] });
    expect((await at(day(5) + 50 * HOUR)).warnings).toEqual([expect.stringContaining("no longer in the view")]);
    bigquery.reset({ rows: running(55) });
    expect((await at(day(5) + 55 * HOUR)).warnings).toEqual([]);
    expect((await world.top()).total.usd).toBeCloseTo(55 * 100 * 0.06);
  });

  it.each([
    ["eu", 2],
    ["us", 1],
    [undefined, 1],
  ])("takes an export of the region %s to be counted only if that was read", async (region, jobs) => {
    const rows = [costing(5, day(5) + HOUR + MINUTE)];
    const world = withExports();
    bigquery.reset({ rows });
    await schedule({ bigquery: { backfill: "4h" } }, world.store).at(day(5) + 4 * HOUR);
    await world.run([{ ...rows[0], region }], day(5) + 4 * HOUR);
    expect((await world.top()).total.jobs).toBe(jobs);
  });

  it.each(["us", undefined])("does not count again what files gave with the region %s", async (region) => {
    const rows = [1, 3].map((hour) => costing(5, day(5) + hour * HOUR + MINUTE));
    const world = withExports();
    await world.run([{ ...rows[0], region }]);
    bigquery.reset({ rows });
    await schedule({ bigquery: { backfill: "4h" } }, world.store).at(day(5) + 4 * HOUR);
    expect((await world.top()).total.jobs).toBe(2);
  });

  it("says that an export has jobs which it cannot place among those that BigQuery gave, and is silent when it has no more", async () => {
    const rows = [costing(5, day(5) + HOUR)];
    const world = withExports();
    bigquery.reset({ rows });
    await schedule({}, world.store).at(day(5) + 2 * HOUR);
    expect((await world.run(rows)).warnings).toEqual([]);
    const { warnings } = await world.run([...rows, costing(9, day(5) + HOUR)]);
    expect(warnings).toEqual([expect.stringContaining("cannot tell which of these are new")]);
    expect((await world.top()).total.usd).toBeCloseTo(5);
  });
});
