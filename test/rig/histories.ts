// Builders for the job histories that the spend and pipeline rules are tested on. Day 0 is a Monday.
import { DAY, HOUR, MINUTE, TIB } from "../../src/base/units.js";
import { failureKind } from "../../src/job/failure.js";
import { playAll } from "./engine.js";
import { START, job } from "./jobs.js";

export const range = (count) => Array.from({ length: count }, (_, i) => i);

export const timeOf = (day, hour = 0) => START + day * DAY + Math.round(hour * HOUR);

export const isWeekday = (day) => day % 7 < 5;

/** A different name of letters for each number, so that nothing takes it for a date or an id. */
export const word = (n) => String(n).replace(/\d/g, (digit) => "ba de fi go hu ka le mi no pu".split(" ")[digit]);

let made = 0;

/** A job that is created at `atMs`, and runs for `minutes`. */
export function jobAt(atMs, { minutes = 1, ...overrides } = {}) {
  return job({ id: `job_${++made}`, createdMs: atMs, startedMs: atMs, endedMs: atMs + minutes * MINUTE, ...overrides });
}

/** Calls `make(day, i)` at each step from one day up to another. It returns a job's fields, or nothing to skip it. */
export const every = (hours, fromDay, toDay, make) =>
  range(Math.ceil(((toDay - fromDay) * 24) / hours - 1e-9)).flatMap((i) => {
    const atMs = timeOf(fromDay, i * hours);
    const fields = make(Math.floor((atMs - START) / DAY), i);
    return fields ? jobAt(atMs, fields) : [];
  });

/** At 05:00 each day. `make` may return several jobs' fields, which then run five minutes apart. */
export const daily = (days, make, hour = 5) =>
  range(days).flatMap((day) =>
    [make(day) || []].flat().map((fields, i) => jobAt(timeOf(day, hour) + 5 * i * MINUTE, fields)),
  );

export const model = (name, { target = "prod", dataset = "marts", from = "raw.orders" } = {}) => ({
  query: `/* {"app": "dbt", "node_id": "model.shop.${name}", "target_name": "${target}"} */ CREATE OR REPLACE TABLE ${dataset}.${name} AS SELECT k FROM ${from}`,
  statementType: "CREATE_TABLE_AS_SELECT",
});

export const task = (dag, name) => ({
  query: `INSERT INTO raw.${name} SELECT k FROM stage.${name}`,
  labels: { "airflow-dag": dag, "airflow-task": name },
});

/** A query that only reads, with no tool's mark. */
export const select = (name, principal = "analyst@example.com") => ({
  query: `SELECT ${name} FROM logs.${name}`,
  principal,
});

/** On demand, at the default price. */
export function usd(dollars) {
  const bytes = Math.round((dollars / 6.25) * TIB);
  return { reservation: null, bytesBilled: bytes, bytesProcessed: bytes, slotMs: MINUTE };
}

/** On a reservation. */
export const slotHours = (hours) => ({ slotMs: Math.round(hours * HOUR) });

export const failing = (reason, message = "") => ({
  error: { kind: failureKind(reason, message), reason, message },
  slotMs: undefined,
  bytesBilled: undefined,
  bytesProcessed: undefined,
});

/** A model that keeps the project's history going. */
export const background = (days, cost = usd(0.01)) => daily(days, () => ({ ...model("calendar"), ...cost }), 22);

/** Plays the jobs with every rule on, and gives the events and suppressions of one. `all` has every rule's events. */
export function follow(rule, jobs, options = {}) {
  const { events: all, suppressed, errors, state } = playAll(jobs, options);
  if (errors.length > 0) throw new Error(`${errors[0].rule}: ${errors[0].message}`);
  const events = all.filter(({ finding }) => finding.rule === rule);
  return {
    all,
    events,
    timeline: events.map(({ at, type }) => `${Math.floor((Date.parse(at) - START - 1) / DAY)} ${type}`),
    /** As it was when it opened. */
    first: events[0]?.finding,
    /** As it is at the end. */
    last: state.ledger.get(events.at(-1)?.finding.id ?? "")?.finding,
    /** The hours from the start of a day to the first event. */
    hoursAfter: (day) => (Date.parse(events[0].at) - timeOf(day)) / HOUR,
    suppressions: [...new Set(suppressed.filter((one) => one.rule === rule).map(({ name }) => name))],
    loudRules: [...new Set(all.flatMap(({ finding }) => (finding.severity === "info" ? [] : finding.rule)))].sort(),
  };
}

/** Moves each job to a time that a person might choose: up to eight hours later, and never by the same amount. */
export const atOddTimes = (jobs) =>
  jobs.map((one, i) => {
    const ms = ((i * 197) % 480) * MINUTE;
    return { ...one, createdMs: one.createdMs + ms, startedMs: one.startedMs + ms, endedMs: one.endedMs + ms };
  });

export const DEVELOPER = model("orders", { target: "dev", dataset: "dbt_kim" });
