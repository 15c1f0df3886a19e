import { expect, it } from "vitest";
import { MINUTE } from "../../src/base/units.js";
import { readState } from "../../src/state/state.js";
import { inMemory } from "../rig/cycle.js";
import { range } from "../rig/histories.js";
import { account, eachDay, fails, insert, query, watch, watchDaily } from "../rig/pipelines.js";

const SCHEDULED = { user_email: account("transfer"), labels: { data_source_id: "scheduled_query" } };
const TASK = { user_email: account("airflow"), labels: { "airflow-dag": "daily", "airflow-task": "orders" } };
const NO_PROCEDURE = fails("invalidQuery", "Procedure is not found: ops.orders");
const SYNTAX = fails("invalidQuery", "Syntax error: Unexpected identifier at [2:1]");

/** A script that fills `marts.NAME` and then a log that all scripts share. One that fails starts no child. */
function script(atMs, name, { sql = `CALL ops.${name}()`, by = SCHEDULED, minutes = 5, ...failure } = {}) {
  const id = `${name}_${atMs}`;
  const parent = { job_id: id, statement_type: "SCRIPT", job_stages: [], ...by };
  if (failure.error_result) return query(atMs, sql, { ...parent, minutes: 0.1, ...failure });
  const child = { parent_job_id: id, user_email: by.user_email };
  return [
    query(atMs, sql, { ...parent, minutes }),
    insert(atMs + 1000, `marts.${name}`, [`raw.${name}`], 50, { ...child, minutes: minutes - 1 }),
    insert(atMs + (minutes - 0.5) * MINUTE, "ops.log", ["ops.runs"], 1, { ...child, minutes: 0.1, cost: 0.01 }),
  ];
}

const brokenOnDays6And7 = (failure, by) =>
  eachDay(10, (at, day) => [
    script(at(3), "orders", { by, ...([6, 7].includes(day) && failure) }),
    script(at(3), "stock"),
    script(at(23), "fees"),
  ]);

it.each([
  ["a scheduled query whose procedure is gone", NO_PROCEDURE, SCHEDULED],
  ["a task whose procedure is gone", NO_PROCEDURE, TASK],
  ["a scheduled query that an edit broke", { ...SYNTAX, sql: "DECLARE x INT64 CALL ops.orders(x)" }, SCHEDULED],
  ["a task that an edit broke", { ...SYNTAX, sql: "BEGIN CAL ops.orders(); END", statement_type: null }, TASK],
])("reports %s once, until it runs again", async (_, failure, by) => {
  for (const run of [watch, watchDaily]) {
    const { titles, findings } = await run(brokenOnDays6And7(failure, by));
    expect(titles).toEqual([expect.stringMatching(/^Critical: \S+orders fails/), expect.stringMatching(/^Resolved/)]);
    expect(findings).toMatchObject([{ rule: "pipeline-failure", evidence: { measures: { attempts: { value: 2 } } } }]);
  }
});

it("knows a script from the stored state", async () => {
  const world = inMemory(brokenOnDays6And7(NO_PROCEDURE));
  for (const days of [6, 7]) await world.cycle(days);
  const { ledger } = (await readState(world.store)).state.engine;
  expect(ledger.openFindings()).toMatchObject([{ rule: "pipeline-failure", workload: { name: "marts.orders" } }]);
});

const beside = (more, options) =>
  eachDay(9, (at, day) => [script(at(3), "orders", options), day >= 6 && more(at)].flat(2));

it.each([
  ["a failure that a retry fixes", beside((at) => script(at(2.9), "orders", NO_PROCEDURE))],
  ["a new script that never worked", beside((at) => script(at(15), "trial", NO_PROCEDURE))],
  ["one that starts with a longer script", beside((at) => script(at(3.05), "trial", NO_PROCEDURE), { minutes: 70 })],
  [
    "a person who tries the same script",
    beside((at) => script(at(15), "orders", { ...NO_PROCEDURE, by: { user_email: "kim@example.com" } })),
  ],
  [
    "one failure of an hourly script",
    eachDay(4, (at, day) =>
      range(24).map((hour) => script(at(hour), "a", day === 3 && hour === 9 ? NO_PROCEDURE : {})),
    ),
  ],
])("is quiet for %s", async (_, rows) => expect((await watch(rows)).titles).toEqual([]));
