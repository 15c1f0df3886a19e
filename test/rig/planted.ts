// Rows of the JOBS view with a literal planted in their SQL, plan, warning and error. The SQL may be broken.
import fc from "fast-check";
import { HOUR } from "../../src/base/units.js";
import { row, stageRow } from "./rows.js";

/** Matches any part of a planted literal that would give it away. */
export const PLANTED = /planted|313370042/i;

/** What people put in strings, and so what goes wrong when a program does not escape them. */
const values = fc
  .tuple(
    fc.constantFrom("", "", "Pat O'Brien ", "the dogs' ", "C:\\", 'a 5" ', "`", "-- ", "/* ", "sent from ", "é\n", "%"),
    fc.constantFrom("PLANTED", "planted@example.com", "planted.name", "Planted Smith", "card 313370042", "x-planted-1"),
    fc.constantFrom("", "", "'", "'s", "\\", '"', " */", "', 'x", ")", "%"),
  )
  .map((parts) => parts.join(""));

const escape = (value) => value.replace(/['"\\]/g, "\\$&").replaceAll("\n", "\\n");

const SOUND_LITERALS = [
  (value) => `'${escape(value)}'`,
  (value) => `"${escape(value)}"`,
  (value) => `'''${escape(value)}\n'''`,
  (value) => `b'${escape(value)}'`,
  (value) => `CAST('${escape(value)}' AS STRING)`,
  (value) => `313370042 /* ${value.replaceAll("/", "")} */`,
  (value) => `-1.313370042e5 -- ${value.replaceAll("\n", " ")}\n`,
];

/** Each has a stray quote, whatever the value is. */
const BROKEN_LITERALS = [
  (value) => `'O'Brien ${escape(value)}'`,
  (value) => `'C:\\', '${escape(value)}'`,
  (value) => `'${escape(value)}`,
  (value) => `‘${value}’`,
  (value) => `“${value}”`,
  (value) => `'${escape(value)}"`,
  (value) => `\`${escape(value).replaceAll("`", "")}, 'x'`,
];

/** With these the quotes may pair up by chance, and only BigQuery's syntax error shows that they are wrong. */
const REJECTED_LITERALS = [(value) => `'${value}'`, (value) => `x${value}'`, (value) => `the ${value}`];

const STATEMENTS = [
  (a, b) => `SELECT id FROM \`shop.crm.people\` WHERE name = ${a} AND note = ${b}`,
  (a, b) => `SELECT ${a} AS a, ${b} AS b FROM \`shop.crm.people\``,
  (a, b) => `INSERT INTO \`shop.crm.people\` (name, note) VALUES (${a}, ${b})`,
  (a, b) => `UPDATE crm.people SET note = ${a} WHERE name IN (${b}, 'x')`,
  (a, b) => `/* {"app": "dbt", "node_id": "model.shop.people"} */ CREATE TABLE crm.people AS SELECT ${a}, ${b}`,
  (a, b) => `-- Metabase:: userID: 7\nSELECT * FROM (SELECT ${a}) JOIN crm.people ON note LIKE ${b}`,
];

const failure = (reason, message) => ({ error_result: { reason, message } });

/** BigQuery repeats a value with or without quotes, and may cut it short. */
const ECHOES = [
  (value) => `'${value}'`,
  (value) => `"${value}" and more`,
  (value) => `\`${value}\``,
  (value) => `${value} is frequent`,
  (value) => value.toUpperCase(),
  (value) => `${value.slice(0, 14)}...`,
];

const plan = (substep) => [
  stageRow({
    steps: [{ kind: "READ", substeps: ["$1:note", "FROM shop.crm.people", substep] }],
    slot_ms: 90 * HOUR,
    shuffle_output_bytes: 1e12,
    shuffle_output_bytes_spilled: 1e12,
  }),
];

/** How a job with sound SQL ends. `data` is a value from a table, which the query does not hold. */
const ENDINGS = [
  ({ value }) => ({ job_stages: plan(`WHERE and(equal($1, '${escape(value)}'), less($2, 313370042))`) }),
  ({ value }) => ({ job_stages: plan(`WHERE like($1, '${escape(value).slice(0, -1)}...`) }),
  ({ echo }) => ({ query_info: { resource_warning: `The join on ${echo}` } }),
  ({ echo }) => failure("resourcesExceeded", `Resources exceeded during query execution: ${echo}`),
  ({ echo }) => failure("timeout", `Operation timed out after 6.0 hours. ${echo}`),
  ({ data }) => failure("resourcesExceeded", `Resources exceeded for key '${data}'`),
  ({ data }) => failure("resourcesExceeded", `Resources exceeded during query execution: key ${data} is hot`),
  ({ data }) => failure("timeout", `Operation timed out after 6.0 hours while reading ${data}`),
  ({ data }) => failure("stopped", `Job execution was cancelled: ${data} asked for it`),
  ({ data }) => failure("invalidQuery", `Bad int64 value: ${data}`),
  ({ data }) => failure("invalidQuery", `Could not cast literal "${data}" to type DATE at [1:8]`),
  ({ data }) => failure("invalidQuery", data),
  ({ data }) => failure(data.replace(/^\w+$/, "$& failed"), ""),
];

const one = (choices) => fc.constantFrom(...choices);

const sound = fc
  .tuple(one(STATEMENTS), values, one(SOUND_LITERALS), values, one(ECHOES), one(ENDINGS))
  .map(([statement, value, literal, data, echo, ending]) => ({
    query: statement(`'${escape(value)}'`, literal(data)),
    ...ending({ value, data, echo: echo(value) }),
  }));

const withSql = (literals) =>
  fc
    .tuple(one(STATEMENTS), one(literals), values, one(SOUND_LITERALS), values, fc.boolean())
    .map(([statement, broken, value, literal, other, isFirst]) => ({
      value,
      query: isFirst ? statement(broken(value), literal(other)) : statement(literal(other), broken(value)),
    }));

const rejected = withSql([...BROKEN_LITERALS, ...REJECTED_LITERALS]).map(({ query, value }) => ({
  query,
  job_stages: [],
  ...failure("invalidQuery", `Syntax error: Unexpected identifier "${value}" at [1:50]`),
}));

/** A program left the quotes out, and BigQuery looked for a column. */
const unquoted = fc
  .tuple(one([0, 2, 3, 5].map((at) => STATEMENTS[at])), one(["Planted", "planted.name", "planted-1", "`Planted`"]))
  .map(([statement, value]) => ({
    query: statement("'x'", value),
    job_stages: [],
    ...failure("invalidQuery", `Unrecognized name: ${/\w+/.exec(value)[0]} at [1:50]`),
  }));

/** As in an export that has no column for errors. */
const unreported = withSql(BROKEN_LITERALS).map(({ query }) => ({ query }));

/** An export may keep only the start of each query. */
const shortened = fc
  .tuple(sound, fc.nat())
  .map(([{ query }, length]) => ({ query: query.slice(0, 1 + (length % query.length)) }));

/** The errors of loads, copies and exports quote a row, a field or a file's name. */
const TRANSFER_ERRORS = [
  (data) =>
    failure("invalid", `Error while reading data, error message: Could not parse '${data}' as INT64 for field id`),
  (data) =>
    failure(
      "invalid",
      `Error while reading data, error message: JSON parsing error in row starting at position 0: No such field: ${data}.`,
    ),
  (data) =>
    failure("invalid", `Error while reading table: people, error message: Too many values in line. Line: 1,${data}`),
  (data) =>
    failure("invalid", `Provided Schema does not match Table shop:crm.people. Cannot add fields (field: ${data})`),
  (data) => failure("invalid", `Table gs://crm/${data}.json too large to be exported to a single file.`),
  (data) => failure("notFound", `Not found: URI gs://crm/${data}.csv`),
  (data) => failure("accessDenied", `Access Denied: File gs://crm/${data}: Permission denied while writing data.`),
  (data) => failure("resourcesExceeded", `Resources exceeded during query execution: the row ${data} is too large`),
];

const transfers = fc
  .tuple(one(["LOAD", "COPY", "EXTRACT"]), one(TRANSFER_ERRORS), values)
  .map(([job_type, error, data]) => ({
    job_type,
    query: null,
    statement_type: null,
    destination_table: job_type === "EXTRACT" ? null : "shop.crm.people",
    job_stages: plan(`WHERE equal($1, '${escape(data)}')`),
    ...error(data),
  }));

/** The columns of a costly job that differ from those of `row`. */
export const plantedColumns = fc
  .oneof({ arbitrary: sound, weight: 2 }, rejected, unquoted, unreported, shortened, transfers)
  .map((columns) => ({ total_slot_ms: 90 * HOUR, ...columns }));

/** Each job is a task of its own that runs at each of these times, so that it has findings and stays in the state. */
export const plantedRows = (jobs, endsMs) =>
  jobs.flatMap((columns, task) =>
    endsMs.map((end_time, run) =>
      row({
        job_id: `task_${task}_${run}`,
        end_time,
        labels: task % 3 > 0 ? { "airflow-dag": "crm", "airflow-task": `people-${task}` } : {},
        ...columns,
        // A load's failure is reported only if it has worked before.
        ...(columns.job_type && run < endsMs.length - 1 && { error_result: null }),
      }),
    ),
  );
