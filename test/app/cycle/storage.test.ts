import { describe, expect, it } from "vitest";
import { runCycle } from "../../../src/app/cycle.js";
import { dryRunCycle } from "../../../src/app/cycle/dry-run.js";
import { DAY, HOUR, MINUTE } from "../../../src/base/units.js";
import { parseConfig } from "../../../src/config/index.js";
import { findSavings } from "../../../src/savings/index.js";
import { decodeRow } from "../../../src/sources/row/index.js";
import { expandParts, readState } from "../../../src/state/state.js";
import { groupOfOne, summarise } from "../../../src/workloads/hour-summary.js";
import { day, memorySink, memoryStore, textOfState, virtualClock } from "../../rig/cycle.js";
import { row, tableRef } from "../../rig/rows.js";

const PROJECTS = ["lake", "mart", "bi"];
const config = parseConfig({
  projects: PROJECTS.map((id) => ({ id, regions: ["us"] })),
  destinations: { slack: { type: "slack" } },
  budgets: [{ name: "All", usdPerMonth: 100 }],
});

/** A table is built in one project from that of another, and read in a third. All share a reservation. */
function jobsOf(project, n) {
  const job = (hour, query, reads, more = {}) =>
    row({
      project_id: project,
      job_id: `${project}-${n}-${hour}`,
      creation_time: day(n) + hour * HOUR + 10 * MINUTE,
      query,
      referenced_tables: [tableRef(reads)],
      total_slot_ms: 10 * HOUR,
      ...more,
    });
  const task = (hour, table, reads, columns = "*", more = {}) =>
    job(hour, `CREATE OR REPLACE TABLE \`${table}\` AS SELECT ${columns} FROM \`${reads}\``, reads, {
      statement_type: "CREATE_TABLE_AS_SELECT",
      destination_table: table,
      labels: { "airflow-dag": project, "airflow-task": table.split(".")[2] },
      ...more,
    });
  const costly = { total_slot_ms: (n > 19 ? 400 : 10) * HOUR };
  return {
    lake: () => [
      ...(n < 23 ? [task(1, "lake.raw.orders", "lake.ext.orders")] : []),
      task(2, "lake.raw.unread", "lake.ext.clicks", "*", { total_slot_ms: 100 * HOUR }),
    ],
    mart: () => [task(4, "mart.core.sales", "lake.raw.orders", n > 19 ? "id, day, total" : "id, day", costly)],
    bi: () => [
      task(6, "bi.views.board", "mart.core.sales"),
      job(7, "UPDATE `lake.raw.orders` SET seen = TRUE WHERE TRUE", "lake.raw.orders", {
        statement_type: "UPDATE",
        destination_table: "lake.raw.orders",
      }),
      // One comes back now and then, and the other has a generated name.
      ...(n % 5 === 0 ? [job(9, "SELECT id FROM `mart.core.sales`", "mart.core.sales")] : []),
      job(10, `SELECT c${n * 7919} FROM \`bi.views.board\``, "bi.views.board"),
    ],
  }[project]();
}

const feedOf = (project) => ({
  key: `${project}/us`,
  async *read(cursor, nowMs) {
    for (let fromMs = cursor?.watermarkMs ?? day(0); fromMs < nowMs; fromMs += DAY) {
      const jobs = jobsOf(project, (fromMs - day(0)) / DAY).map((one) => decodeRow({ ...one, region: "us" }));
      const [untilMs, summaries] = [fromMs + DAY, summarise(jobs.map(groupOfOne), config)];
      // With `held`, slices are not joined, so that the batches are the same however much may be expanded.
      const batch = {
        scope: { project, region: "us" },
        untilMs,
        replaces: { fromMs, toMs: untilMs },
        summaries,
        open: [],
        held: [],
      };
      yield { batch, cursor: { watermarkMs: untilMs, openSinceMs: [] }, bytesBilled: 0 };
    }
  },
});
const sourceOf = (projects = PROJECTS) => ({
  feeds: projects.map(feedOf),
  held: async () => ({ hours: [], bytesBilled: 0, warnings: [], unread: [] }),
  neighbours: async () => undefined,
  notes: () => ({ unreadableRows: 0, warnings: [] }),
});

async function runUntil(days, maxExpanded, store = memoryStore()) {
  const clock = virtualClock();
  const slack = memorySink(1, 0, clock);
  for (const n of days) {
    const cycle = { source: sourceOf(), store, sinks: new Map([["slack", slack]]), nowMs: day(n), clock, maxExpanded };
    expect(await runCycle(config, cycle)).toMatchObject({ ok: true, warnings: [] });
  }
  return { store, notices: slack.notices };
}

/** The names of parts hold the number of their commit, and a part that is read again may list its records in another order. */
const recordsOf = (store) =>
  textOfState(store)
    .split("\n")
    .filter((line) => !line.startsWith('["commit"'))
    .sort();

it.each(["lake mart bi", "bi mart lake", "mart bi lake", "mart lake bi"])(
  "traces a stale table across projects that are read in the order %s",
  async (order) => {
    const [store, clock] = [memoryStore(), virtualClock()];
    for (const n of [23, 24])
      await runCycle(config, {
        source: sourceOf(order.split(" ")),
        store,
        sinks: new Map(),
        nowMs: day(n),
        clock,
        maxExpanded: 0,
      });
    const stale = (await readState(store)).state.engine.ledger
      .openFindings()
      .filter(({ rule }) => rule === "stale-table");
    expect(stale).toMatchObject([
      { workload: { table: "lake.raw.orders" }, summary: expect.stringContaining("mart.core.sales") },
    ]);
  },
);

describe("a state of which one project is expanded at a time", async () => {
  const days = [18, 19, 20, 21, 22, 23, 24, 25, 26];
  const whole = await runUntil(days);

  it("gives the same alerts and the same state as one that is held whole", async () => {
    const { store, notices } = await runUntil(days, 0);
    expect(notices).toEqual(whole.notices);
    expect(recordsOf(store)).toEqual(recordsOf(whole.store));
    expect(JSON.stringify(notices)).toMatch(/"rule":"slot-regression".*"rule":"stale-table"/);
    for (const kind of ["stubs", "template", "activity"]) expect(textOfState(store)).toContain(`["${kind}"`);
  });

  it("reads the same to a command that looks at every project", async () => {
    const [small, large] = await Promise.all([
      readState(whole.store, { settings: config, maxExpanded: 0 }),
      readState(whole.store),
    ]);
    expect([[...small.state.compressed.keys()], large.state.compressed.size]).toEqual([["bi/us", "lake/us"], 0]);
    const savings = findSavings(large.state.engine, config);
    expect(findSavings(small.state.engine, config)).toEqual(savings);
    expect(savings.savings.flatMap(({ tables }) => tables)).toContain("lake.raw.unread");
  });

  it("refuses a change to a compressed statement, which would be lost", async () => {
    const { state } = await readState(whole.store, { settings: config, maxExpanded: 0 });
    const [statement] = state.engine.statements.values();
    expect(() => (statement.lastMs = 0)).toThrow(TypeError);
    expect(() => (statement.history.hours = [])).toThrow(TypeError);
  });

  it("loses nothing when a cycle fails between two projects", async () => {
    const { store } = await runUntil(days.slice(0, -1), 0);
    let commits = 0;
    const write = (name, ...rest) =>
      name === "state.ndjson.gz" && ++commits === 2 ? Promise.reject(new Error("crash")) : store.write(name, ...rest);
    await expect(runUntil(days.slice(-1), 0, { ...store, write })).rejects.toThrow("crash");
    await runUntil(days.slice(-1), 0, store);
    const statementsOf = (one) => recordsOf(one).filter((line) => /^\["(statement|stubs|account|table)"/.test(line));
    expect(statementsOf(store)).toEqual(statementsOf(whole.store));
  });

  it("is not called damaged when another cycle has replaced its parts", async () => {
    const { store } = await runUntil([2]);
    const { state, commit } = await readState(store, { settings: config, maxExpanded: 0 });
    await runUntil([3], undefined, store);
    await expect(expandParts(store, state, commit, () => true)).rejects.toThrow("was changed by another process");
  });

  it("can be run dry, with nothing stored", async () => {
    const store = memoryStore();
    const { summary } = await dryRunCycle(config, {
      source: sourceOf(),
      store,
      nowMs: day(3),
      clock: virtualClock(),
      maxExpanded: 0,
    });
    expect([summary.errors, summary.jobsRead, store.objects.size]).toEqual([[], 19, 0]);
  });
});
