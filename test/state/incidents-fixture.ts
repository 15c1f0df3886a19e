// The history behind state-v2.ndjson.gz: incidents on several workloads, a finding of each kind of rule, and messages
// that wait. The state is saved after the cycle of SNAPSHOT_DAY, while Slack is down.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { GIB, HOUR, MINUTE } from "../../src/base/units.js";
import { STATE_NAME } from "../../src/state/state.js";
import { day, inMemory } from "../rig/cycle.js";
import { row, tableRef } from "../rig/rows.js";

export const SNAPSHOT_DAY = 26;
export const LAST_DAY = 36;

const range = (count) => Array.from({ length: count }, (_, i) => i);
const letter = (i) => String.fromCharCode(97 + i);
const between = (from, to, changes) => (index) => (index >= from && index < to ? changes : {});
const onDemand = (usd) => ({ reservation_id: null, edition: null, total_bytes_billed: (usd / 6.25) * 1024 * GIB });
const failing = (reason, message) => ({ error_result: { reason, message }, total_slot_ms: null });
const missing = (table) => failing("notFound", `Not found: Table shop:${table} was not found in location US`);

/** A nightly dbt model. `changesOn(day)` gives its `runs`, a factor on its `cost`, or other columns. */
const model = (name, table, changesOn, { hour = 1, project = "shop", ...columns } = {}) =>
  range(LAST_DAY).flatMap((index) => {
    const { runs = 1, cost = 1, queuedMinutes = 0, ...changes } = changesOn(index);
    return range(runs).map((run) => {
      const createdMs = day(index) + hour * HOUR + run * 10 * MINUTE;
      return row({
        job_id: `${name}_${index}_${run}`,
        project_id: project,
        creation_time: createdMs,
        start_time: createdMs + queuedMinutes * MINUTE,
        end_time: createdMs + (queuedMinutes + 3) * MINUTE,
        query: `/* {"app": "dbt", "node_id": "model.shop.${name}"} */ SELECT id FROM \`${project}.${table}\``,
        referenced_tables: [tableRef(`${project}.${table}`)],
        total_slot_ms: Math.round(2 * HOUR * cost * (1 + (index % 3) / 50)),
        total_bytes_processed: 100 * GIB * cost,
        total_bytes_billed: 100 * GIB * cost,
        job_stages: [],
        ...columns,
        ...changes,
      });
    });
  });

export const ROWS = [
  // A table grows under five models. The last meets it after the snapshot, and all recover on day 31.
  ...range(5).flatMap((i) => model(`clicks_${letter(i)}`, "raw.clicks", between(i < 4 ? 19 : 25, 31, { cost: 3 }))),
  // A table is missing for three models. One works again on the last day before the snapshot, and the others on day 29.
  ...range(3).flatMap((i) => model(`fx_${letter(i)}`, "raw.fx", between(22, i ? 29 : 25, missing("raw.fx")))),
  // A failure that comes and goes. Its second recovery is being held back at the snapshot.
  ...model("rates", "raw.rates", (index) => ([21, 23].includes(index) ? missing("raw.rates") : {}), { hour: 3 }),
  // These are first reported in the cycle of the snapshot, so their messages are not delivered.
  ...model("tax", "raw.tax", between(25, 28, failing("invalidQuery", "Unrecognized name: tier at [1:8]"))),
  ...model("loop", "raw.loop", between(24, 30, { runs: 4 }), { ...onDemand(12), hour: 5 }),
  // A new workload, one that leaves its reservation, and a DAG that stops.
  ...model("fresh", "raw.fresh", (index) => ({ runs: Number(index >= 20 && index < 30) }), onDemand(30)),
  ...model("moved", "raw.moved", between(21, 30, onDemand(30)), { hour: 7 }),
  ...["a", "b"].flatMap((task) =>
    model(`ingest_${task}`, `stage.${task}`, between(23, 29, { runs: 0 }), {
      hour: 9,
      query: `INSERT INTO shop.raw.${task} SELECT id FROM shop.stage.${task}`,
      labels: { "airflow-dag": "ingest", "airflow-task": task },
      user_email: "airflow@example.com",
    }),
  ),
  // Two projects wait for the slots of one reservation.
  ...["ads", "crm"].flatMap((project) =>
    model(`queued_${project}`, "raw.leads", between(22, 28, { queuedMinutes: 10 }), {
      project,
      hour: 11,
      reservation_id: "admin:US.shared",
    }),
  ),
  // One-off queries of a third project, whose bill is four times as high from day 23 to day 28.
  ...range(LAST_DAY * 6).map((i) => {
    const [index, name] = [Math.floor(i / 6), [...String(i)].map(Number).map(letter).join("")];
    return row({
      job_id: `one_off_${i}`,
      project_id: "lab",
      end_time: day(index) + (13 + (i % 6)) * HOUR,
      user_email: `analyst_${letter(i % 3)}@example.com`,
      query: `SELECT ${name} FROM lab.logs.${name}`,
      job_stages: [],
      ...onDemand(index >= 23 && index < 29 ? 40 : 10),
    });
  }),
];

export const SETTINGS = {
  destinations: {
    slack: { type: "slack", maxMessages: 20 },
    pubsub: { type: "pubsub", topic: "projects/acme-ops/topics/slotwatch" },
  },
  routes: [{ match: { project: "*" }, to: ["slack", "pubsub"] }],
};

// At commit b9eae7f, running this file with a path wrote state-v2.ndjson.gz. A released format's file is never made again.
if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const world = inMemory(ROWS, SETTINGS);
  for (let days = 18; days <= SNAPSHOT_DAY; days++) {
    if (days === SNAPSHOT_DAY) world.slack.outcomes.push({ kind: "down", reason: "no answer" });
    await world.cycle(days);
  }
  writeFileSync(process.argv[2], world.store.objects.get(STATE_NAME).body);
}
