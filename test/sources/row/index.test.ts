import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { decodeRow } from "../../../src/sources/row/index.js";
import { MAX_STAGES } from "../../../src/sources/row/limits.js";
import { RowError } from "../../../src/sources/row/values.js";
import { identify } from "../../../src/workloads/identity.js";
import { row } from "../../rig/rows.js";
import { FULL_ROW, restOf } from "./full-row.js";

const mapLeaves = (value, change) =>
  Array.isArray(value)
    ? value.map((item) => mapLeaves(item, change))
    : value && typeof value === "object"
      ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, mapLeaves(inner, change)]))
      : change(value);

const mapColumns = (change) => Object.fromEntries(Object.entries(FULL_ROW).map(([key, value]) => change(key, value)));

const flatten = (value, path) =>
  value && typeof value === "object"
    ? Object.entries(value).flatMap(([key, inner]) => flatten(inner, path ? `${path}.${key}` : key))
    : [[path, value]];

describe("a full row", () => {
  const job = decodeRow(FULL_ROW);

  it("gives every field", () => {
    expect(job).toMatchObject({
      id: "job_full",
      project: "shop",
      region: "eu",
      parentId: "job_script",
      principal: "etl@example.com",
      endedMs: Date.UTC(2026, 3, 1, 10, 1),
      labels: { "airflow-dag": "daily", team: "none" },
      reservation: "admin:EU.etl",
      destination: "shop.marts.orders",
      tables: ["shop.raw.orders"],
      error: { kind: "memory", reason: "resourcesExceeded" },
      previous: { slotMs: 20_000, elapsedMs: 9000 },
      optimizations: { semi_join_reduction: "2.0,orders.id" },
      metadataCache: [{ table: "shop.raw.orders", unusedReason: "OTHER_REASON" }],
      materializedViews: [{ view: "shop.marts.daily", chosen: false, rejectedReason: "COST" }],
      biEngine: { mode: "DISABLED", reasons: [{ code: "INPUT_TOO_LARGE" }] },
      stages: [{ id: 13, inputs: [0, 1], spilledBytes: 0, completedInputs: 100, readMsAvg: undefined }],
    });
    expect(job.insights).toEqual([
      { kind: "input-change", stageId: 0 },
      { kind: "high-cardinality-join", stageId: 13, leftRows: 10, rightRows: 20, outputRows: 200, stepIndex: 1 },
      { kind: "slot-contention", stageId: 13 },
      { kind: "partition-skew", stageId: 13, sourceStageIds: [1] },
    ]);
  });

  it("holds no literal unless asked to", () => {
    expect(JSON.stringify(job)).not.toContain("SECRET");
    expect(JSON.stringify(decodeRow(FULL_ROW, { keepLiterals: true })).match(/SECRET/g)).toHaveLength(6);
  });

  it.each([
    ["every value as a string", mapLeaves(FULL_ROW, (value) => (value === null ? null : String(value)))],
    ["records as JSON", mapColumns((key, value) => [key, typeof value === "object" ? JSON.stringify(value) : value])],
    [
      "records as the console wraps them",
      mapColumns((key, value) => [key, typeof value === "object" ? JSON.stringify({ [key]: value }) : value]),
    ],
    ["dotted columns", Object.fromEntries(flatten(FULL_ROW, ""))],
    ["headings in words", mapColumns((key, value) => [` ${key.toUpperCase().replaceAll("_", " ")}`, value])],
  ])("is the same with %s", (_, raw) => expect(decodeRow(raw)).toEqual(job));

  it("is the same as a REST job, less what REST lacks", () => {
    expect(decodeRow(restOf(FULL_ROW))).toEqual({ ...job, queryHash: undefined });
  });

  it("is read, or refused by a RowError with no literal, whatever replaces a part of it", () => {
    const paths = flatten(FULL_ROW, "").map(([path]) => path.split("."));
    const replace = (value, [key, ...rest], junk) =>
      key === undefined ? junk : Object.assign(structuredClone(value), { [key]: replace(value[key], rest, junk) });
    const junk = fc.oneof(fc.jsonValue(), fc.json(), fc.constantFrom("{'SECRET", "SECRET"));
    fc.assert(
      fc.property(fc.constantFrom(...paths), fc.integer({ min: 1, max: 6 }), junk, (path, depth, value) => {
        try {
          expect(decodeRow(replace(FULL_ROW, path.slice(0, depth), value)).createdMs).toBeGreaterThan(0);
        } catch (error) {
          expect(error).toBeInstanceOf(RowError);
          expect(error.message).not.toContain("SECRET");
        }
      }),
      { seed: 4, numRuns: 2000 },
    );
  });
});

const bare = (columns) => decodeRow({ job_id: "j", creation_time: "2026-04-01 10:00:00", ...columns });

it("leaves what a row lacks undefined", () => {
  expect(bare({})).toEqual({ id: "j", state: "DONE", createdMs: Date.UTC(2026, 3, 1, 10), labels: {} });
});

it.each([
  [{ reservation_id: "" }, { reservation: null }],
  [{ end_time: null, start_time: "2026-04-01 10:00:01" }, { state: "RUNNING" }],
  [{ end_time: "", start_time: "" }, { state: "PENDING" }],
  [{ job_id: "example.com:shop:EU.abc" }, { id: "abc", project: "example.com:shop", region: "eu" }],
  [{ project_id: "SHOP" }, { project: "shop" }],
  [{ statement_type: "Some_New_Type" }, { statementType: "SOME_NEW_TYPE" }],
  [
    { error_result: { reason: "resourcesExceeded", message: "could not be executed in the allotted\u00a0memory" } },
    { error: { kind: "memory" } },
  ],
  [{ location: "region-US" }, { region: "us" }],
  [
    { normalized_literals: "h", avg_previous_slot_ms: "12.5" },
    { queryHash: "h", previous: { slotMs: 12.5 } },
  ],
  [{ principal_subject: "serviceAccount:a@example.com" }, { principal: "a@example.com" }],
  [{ destination_table: "shop:marts.orders" }, { destination: "shop.marts.orders" }],
  [
    { "error_result.reason": "", "labels.key": "", "labels.value": "" },
    { error: undefined, labels: {} },
  ],
  [{ "labels.key": "a", "labels.value": "b" }, { labels: { a: "b" } }],
  [{ "labels.airflow-dag": "daily" }, { labels: { "airflow-dag": "daily" } }],
  [{ labels: `[{'key': 'a', 'value': "it's"}\n {'key': 'b', 'value': None}]` }, { labels: { a: "it's", b: "" } }],
  [
    { job_stages: "[{'name': 'S0D: Join', 'input_stages': array([1, 2]), 'steps': array([], dtype=object)}]" },
    { stages: [{ id: 13, inputs: [1, 2] }] },
  ],
  [
    { query_info: { performance_insights: { stage_performance_change_insights: [{ stage_id: 1 }] } } },
    { insights: undefined },
  ],
  [{ cache_hit: "TRUE" }, { cacheHit: true }],
  [{ job_stages: [] }, { stages: undefined }],
])("reads %j", (columns, expected) => expect(bare(columns)).toMatchObject(expected));

it.each([
  "1234567",
  "1234567.0",
  "1,234,567",
  "1.234.567",
  "1 234 567,00",
  "1'234'567",
  "1.234567E+06",
  "1,234567E+06",
])("reads the number %s", (text) => expect(bare({ total_slot_ms: text }).slotMs).toBe(1_234_567));

it.each([
  [{ job_id: "" }, "job_id is missing"],
  [{ creation_time: null }, "creation_time is missing"],
  [{ total_slot_ms: "12 ms" }, "total_slot_ms is not a number"],
  [{ total_slot_ms: "0x10" }, "total_slot_ms is not a number"],
  [{ total_slot_ms: "1.234" }, "decimals or thousands"],
  [{ total_slot_ms: -1 }, "total_slot_ms is negative"],
  [{ state: "FINISHED" }, "state is not"],
  [{ end_time: "2026-03-01 10:00:00" }, "end_time is before"],
  [{ job_stages: '[{"id": ' }, "job_stages is not valid JSON"],
  [{ job_stages: [{ slot_ms: "many" }] }, "job_stages.slot_ms is not a number"],
  [{ job_stages: Array(MAX_STAGES + 1).fill({}) }, "limit of 50,000 stages"],
  [{ query: "x".repeat(2 ** 22 + 1) }, "query passes the limit"],
  [{ Extra: JSON.parse("[".repeat(200) + "]".repeat(200)) }, "100 levels of nesting"],
])("refuses a bad row (%#)", (columns, message) => expect(() => bare(columns)).toThrow(message));

it("classifies a failure, and keeps only the known words of its message", () => {
  const error_result = { reason: "stopped", message: "Job timed out for Ann Lee" };
  const message = "Job timed out: ?";
  expect(decodeRow(row({ error_result })).error).toEqual({ kind: "job-timeout", reason: "stopped", message });
});

it("counts a dry run, which has no id", () => {
  const raw = {
    jobReference: { projectId: "shop" },
    configuration: { dryRun: true },
    status: { state: "DONE" },
    statistics: { creationTime: "1775037600000" },
  };
  expect(decodeRow(raw)).toMatchObject({ id: "dry-run-1775037600000", state: "DONE" });
});

it("gives a column no way into Object.prototype", () => {
  bare({ "__proto__.polluted": "yes", "constructor.prototype.polluted": "yes" });
  expect({}).not.toHaveProperty("polluted");
});

describe("a name that BigQuery does not recognize", () => {
  const error_result = { reason: "invalidQuery", message: "Unrecognized name: smith at [1:40]" };

  it.each([
    "SELECT id FROM `shop.crm.people` WHERE name = Smith OR name = Jones",
    "UPDATE crm.people SET seen = TRUE WHERE name NOT IN (smith, jones) -- smith",
    "INSERT crm.people (day, name) VALUES (CURRENT_DATE(), smith), (NULL, jones)",
    "EXECUTE IMMEDIATE 'SELECT id FROM crm.people WHERE name = smith'",
    "SELECT id FROM crm.people WHERE name BETWEEN 'A' AND smith",
    "SELECT id FROM crm.people WHERE name IN UNNEST([smith, jones])",
    "SELECT id FROM crm.people WHERE name = (smith)",
  ])("is masked as a value, with the same fingerprint, in %s", (query) => {
    const job = decodeRow(row({ query, error_result }));
    expect(JSON.stringify(job)).not.toMatch(/smith|jones/i);
    expect(job.error.message).toBe("Unrecognized name: ? at [1:40]");
    expect(identify(job).fingerprint).toBe(identify(decodeRow(row({ query }))).fingerprint);
  });

  it("is masked as a value in backticks", () => {
    const query = "SELECT id FROM crm.people WHERE name = `Smith Jones`";
    const message = "Unrecognized name: `Smith Jones` at [1:40]";
    expect(JSON.stringify(decodeRow(row({ query, error_result: { ...error_result, message } })))).not.toMatch(
      /smith|jones/i,
    );
  });

  it.each([
    "SELECT smith FROM crm.people",
    "SELECT id FROM crm.people WHERE smith = 1",
    "SELECT smith FROM crm.people WHERE id = smith",
    "SELECT id FROM crm.people WHERE id IN (SELECT smith FROM crm.staff)",
    "SELECT * FROM crm.a_view",
  ])("is kept as a column in %s", (query) => {
    const { sql, error } = decodeRow(row({ query, error_result }));
    expect([sql.text, error.message]).toEqual([query.replace("1", "?"), error_result.message]);
  });
});
