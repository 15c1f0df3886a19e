// Decodes one row of a JOBS view, or one REST job, into a job.
import { MINUTE, formatCount } from "../../base/units.js";
import { EXTERNAL_MODEL } from "../../job/billing.js";
import { UNDATED_MS } from "../../job/facts.js";
import { failureKind } from "../../job/failure.js";
import {
  BACKGROUND,
  type Job,
  type JobError,
  type Labels,
  type PreviousRuns,
  SPARK_RESERVATION,
  transferOf,
} from "../../job/job.js";
import { cut } from "../../job/sql-text.js";
import { isSyntaxError, readSql } from "../../workloads/read-sql.js";
import { isInHiddenDataset } from "../../workloads/table-names.js";
import { type ColumnNames, toViewRow } from "./columns.js";
import { MAX_QUERY_LENGTH } from "./limits.js";
import { MAX_MESSAGE_LENGTH, type Masks, UNMASKED, failedOnBareValue, masksFor } from "./mask.js";
import { prose, readInsights, readReasons, readStages } from "./plan.js";
import { type DateOrder, time } from "./time.js";
import {
  type Fields,
  RowError,
  count,
  flag,
  freeText,
  isNull,
  isRecord,
  items,
  keyword,
  name,
  nested,
  record,
  records,
} from "./values.js";

export interface DecodeOptions {
  readonly keepLiterals?: boolean;
}

/** The columns and date order seen so far in one file. */
export interface Dialect extends DateOrder, ColumnNames {
  /** When set, a row that has a plan needs no id or time. This gives the id for one that has none. */
  readonly fallbackId?: () => string;
}

const NOTHING: Fields = {};

/** `project:US.job_id`, as the console shows it. A bare id has no colon or dot, but a project id may. */
function splitJobId(id: string): { id: string; project?: string; region?: string } {
  if (!id.includes(":")) return { id };
  const [colon, dot] = [id.lastIndexOf(":"), id.lastIndexOf(".")];
  const region = dot > colon ? id.slice(colon + 1, dot) : undefined;
  return { id: id.slice(Math.max(colon, dot) + 1), project: id.slice(0, colon), region };
}

export const regionOf = (location: string): string => location.toLowerCase().replace(/^region-/, "");

function readTable(value: unknown, field: string): string | undefined {
  if (typeof value === "string" && !value.includes("{")) return name(value, field)?.replace(/:(?=[^.]*\.[^.]*$)/, ".");
  const table = record(value, field);
  if (!table) return undefined;
  const project = name(table.project_id, field);
  const dataset = name(table.dataset_id, field);
  const id = name(table.table_id, field);
  return id && `${project ? `${project}.` : ""}${dataset ? `${dataset}.` : ""}${id}`;
}

function readTables(value: unknown): string[] | undefined {
  if (value === undefined) return undefined;
  return items(value, "referenced_tables", readTable);
}

/** The view has a list of keys and values, REST a map. */
function readLabels(value: unknown): Labels {
  const labels: Record<string, string> = {};
  const add = (key: string | undefined, text: unknown) => {
    // A label may well be "none" or empty.
    if (key) labels[key] = typeof text === "string" ? cut(text, MAX_MESSAGE_LENGTH) : (name(text, "labels") ?? "");
  };
  const parsed = nested(value, "labels");
  if (isRecord(parsed) && !("0" in parsed) && !("key" in parsed && "value" in parsed)) {
    for (const [key, text] of Object.entries(parsed)) if (text !== null) add(name(key, "labels"), text);
  } else {
    for (const label of records(parsed, "labels", (pair) => pair)) add(name(label.key, "labels"), label.value);
  }
  return labels;
}

/** For an export that has an error's message and not its reason. */
const REASONS: readonly (readonly [opening: RegExp, reason: string])[] = [
  [/^Resources exceeded during query execution/, "resourcesExceeded"],
  [/^Quota exceeded/, "quotaExceeded"],
  [/^Query exceeded resource limits/, "billingTierLimitExceeded"],
  [/^Operation timed out after/, "timeout"],
  [/^Job execution was cancelled/, "stopped"],
];

/** A shortened query may end inside a tool's opening comment. All such queries would look like one empty statement. */
const isCutInComment = (query: string) => query.startsWith("/*") && !query.includes("*/");

function readError(value: unknown, masks: Masks, isTransfer: boolean): JobError | undefined {
  const error = record(value, "error_result");
  if (!error) return undefined;
  // Text that was copied from a web page has no-break spaces.
  const message = freeText(error.message, "error_result.message")?.replaceAll("\u00a0", " ") ?? "";
  const written = name(error.reason, "error_result.reason");
  // A reason is one word, and is shown unmasked. A column with a name like `failure_reason` may hold a whole message.
  if (written && !/^[A-Za-z_]{1,60}$/.test(written))
    return readError({ message: message || written }, masks, isTransfer);
  const reason = written ?? REASONS.find(([opening]) => opening.test(message))?.[1] ?? "";
  if (!reason && !message) return undefined;
  const limit = failureKind(reason, message);
  // The resource limits, and the advice on them, are those of queries.
  const kind = isTransfer && limit !== "cancelled" ? "other" : limit;
  return { kind, reason, message: masks.error(message) };
}

/** Whether the error shows that the query's quotes are wrong or missing. */
function mayShowLiterals(value: unknown, query: string): boolean {
  const error = record(value, "error_result");
  if (!error) return false;
  const message = freeText(error.message, "error_result.message")?.replaceAll("\u00a0", " ");
  return isSyntaxError(name(error.reason, "error_result.reason"), message) || failedOnBareValue(message, query);
}

function readPrevious(insights: Fields, row: Fields): PreviousRuns | undefined {
  const previous = {
    slotMs: count(insights.avg_previous_slot_ms ?? row.avg_previous_slot_ms, "avg_previous_slot_ms"),
    elapsedMs: count(insights.avg_previous_execution_ms ?? row.avg_previous_execution_ms, "avg_previous_execution_ms"),
    bytesProcessed: count(
      insights.avg_previous_bytes_processed ?? row.avg_previous_bytes_processed,
      "avg_previous_bytes_processed",
    ),
    count: count(
      insights.num_previous_successful_jobs ?? row.num_previous_successful_jobs,
      "num_previous_successful_jobs",
    ),
  };
  return (previous.slotMs ?? previous.elapsedMs ?? previous.bytesProcessed) === undefined ? undefined : previous;
}

function readOptimizations(value: unknown, masks: Masks): Record<string, string> {
  const optimizations: Record<string, string> = {};
  // A JSON column that went through TO_JSON_STRING and then into a file is encoded twice.
  const details = record(nested(value, "optimization_details"), "optimization_details");
  for (const entry of records(details?.optimizations, "optimization_details", (fields) => fields)) {
    for (const key in entry) {
      const detail = entry[key];
      // A detail lists stage numbers, tables and columns. Anything else in it is treated as free text.
      const text = typeof detail === "object" ? "" : (name(detail, "optimization_details") ?? "");
      optimizations[cut(key, MAX_MESSAGE_LENGTH)] = /^[\w.,-]*$/.test(text) ? text : masks.prose(text);
    }
  }
  return optimizations;
}

function readMetadataCache(value: unknown, masks: Masks): Job["metadataCache"] {
  const statistics = record(value, "metadata_cache_statistics");
  if (!statistics) return undefined;
  return records(statistics.table_metadata_cache_usage, "table_metadata_cache_usage", (use) => {
    const table = readTable(use.table_reference, "table_metadata_cache_usage.table_reference");
    const reason = keyword(use.unused_reason, "table_metadata_cache_usage.unused_reason");
    const unusedReason = reason === "UNUSED_REASON_UNSPECIFIED" ? undefined : reason;
    const explanation = prose(use.explanation, "table_metadata_cache_usage.explanation", masks);
    return table === undefined ? undefined : { table, unusedReason, explanation };
  });
}

function readMaterializedViews(value: unknown): Job["materializedViews"] {
  const statistics = record(value, "materialized_view_statistics");
  if (!statistics) return undefined;
  return records(statistics.materialized_view, "materialized_view", (use) => {
    const view = readTable(use.table_reference, "materialized_view.table_reference");
    const chosen = flag(use.chosen, "materialized_view.chosen") ?? false;
    const rejectedReason = keyword(use.rejected_reason, "materialized_view.rejected_reason");
    return view === undefined ? undefined : { view, chosen, rejectedReason };
  });
}

function readBiEngine(value: unknown, masks: Masks): Job["biEngine"] {
  const statistics = record(value, "bi_engine_statistics");
  if (!statistics) return undefined;
  const mode = keyword(statistics.bi_engine_mode ?? statistics.acceleration_mode, "bi_engine_mode");
  const reasons = readReasons(statistics.bi_engine_reasons, masks);
  return mode || reasons.length > 0 ? { mode, reasons } : undefined;
}

/**
 * Accepts any word, because Google adds types. Other text is rejected: a damaged `SCRIPT` or `QUERY` would change the
 * totals.
 */
function readType(value: unknown, field: string): string | undefined {
  const type = keyword(value, field);
  if (type === undefined || /^[A-Z][A-Z\d_ ]*$/.test(type)) return type;
  throw new RowError(`${field} is not a word such as ${field === "job_type" ? "QUERY" : "SELECT"}`);
}

function readState(row: Fields): Job["state"] {
  const state = keyword(row.state, "state");
  if (state === "DONE" || state === "RUNNING" || state === "PENDING") return state;
  if (state !== undefined) throw new RowError("state is not DONE, RUNNING or PENDING");
  if (row.end_time === undefined || !isNull(row.end_time)) return "DONE";
  return row.start_time !== undefined && isNull(row.start_time) ? "PENDING" : "RUNNING";
}

/** The summary query works out the same in SQL. */
function readRowsWritten(
  value: unknown,
  { statementType, destination, stages }: Pick<Job, "statementType" | "destination" | "stages">,
): number | undefined {
  const dml = record(value, "dml_statistics");
  const [inserted, updated] = ["inserted_row_count", "updated_row_count"].map((field) => count(dml?.[field], field));
  if (inserted !== undefined || updated !== undefined) return (inserted ?? 0) + (updated ?? 0);
  // A plan's last stage writes the result. For DML it also counts the unchanged rows that are rewritten.
  const writesResult =
    statementType === "CREATE_TABLE_AS_SELECT" ||
    (statementType === "SELECT" && destination !== undefined && !isInHiddenDataset(destination));
  return writesResult ? stages?.at(-1)?.recordsWritten : undefined;
}

/** Reads a row of a JOBS view or a REST job, and masks its literals. A RowError names the field at fault. */
export function decodeRow(raw: unknown, options: DecodeOptions = {}, dialect: Dialect = { columns: new Set() }): Job {
  const row = toViewRow(raw, dialect);
  const query = freeText(row.query, "query");
  const masks = options.keepLiterals ? UNMASKED : masksFor(query);
  const stages = readStages(row.job_stages, masks);
  const fallbackId = stages && dialect.fallbackId;
  const { id, project, region } = splitJobId(name(row.job_id, "job_id") ?? fallbackId?.() ?? "");
  if (!id) throw new RowError("job_id is missing");

  const state = readState(row);
  const startedMs = time(row.start_time, "start_time", dialect);
  const endedMs = state === "DONE" ? time(row.end_time, "end_time", dialect) : undefined;
  const createdMs =
    time(row.creation_time, "creation_time", dialect) ?? startedMs ?? endedMs ?? (fallbackId && UNDATED_MS);
  if (createdMs === undefined) throw new RowError("creation_time is missing");
  const beganMs = Math.max(createdMs, startedMs ?? 0);
  if (endedMs !== undefined && endedMs < beganMs - MINUTE) throw new RowError("end_time is before the job began");

  const info = record(row.query_info, "query_info");
  const hashes = record(info?.query_hashes ?? row.query_hashes, "query_hashes");
  const insights = record(info?.performance_insights ?? row.performance_insights, "performance_insights");
  const details = info?.optimization_details ?? row.optimization_details;
  if (query && query.length > MAX_QUERY_LENGTH) {
    throw new RowError(`query passes the limit of ${formatCount(MAX_QUERY_LENGTH)} characters`);
  }
  const location = name(row.region, "region") ?? region;
  const parentId = name(row.parent_job_id, "parent_job_id");
  const type = row.job_type === undefined ? undefined : (readType(row.job_type, "job_type") ?? BACKGROUND);
  const statementType = readType(row.statement_type, "statement_type");
  const destination = readTable(row.destination_table, "destination_table");
  const isTransfer = transferOf({ type }) !== undefined;
  const error = readError(row.error_result, masks, isTransfer);
  const slotMs = count(row.total_slot_ms, "total_slot_ms");
  // The call of a procedure in SQL is a script, whose children do the work.
  const isSpark = statementType === "CALL" && Boolean(slotMs);
  const reservation =
    row.reservation_id === undefined ? undefined : (name(row.reservation_id, "reservation_id") ?? null);
  return {
    id,
    project: (name(row.project_id, "project_id") ?? project)?.toLowerCase(),
    region: location && regionOf(location),
    parentId: parentId && splitJobId(parentId).id,
    principal:
      name(row.user_email, "user_email") ??
      name(row.principal_subject, "principal_subject")?.replace(/^(?:user|serviceAccount):/, ""),
    type,
    statementType,
    state,
    priority: keyword(row.priority, "priority"),
    createdMs,
    startedMs,
    // The end can be slightly before the start, because of clock skew or rounding in a spreadsheet.
    endedMs: endedMs && Math.max(endedMs, beganMs),
    sql:
      query === undefined || isCutInComment(query)
        ? undefined
        : readSql(query, options.keepLiterals, mayShowLiterals(row.error_result, query)),
    queryHash: name(hashes?.normalized_literals ?? row.query_hash, "normalized_literals"),
    labels: readLabels(row.labels),
    reservation: isSpark ? SPARK_RESERVATION : reservation,
    edition: isSpark ? "ENTERPRISE" : keyword(row.edition, "edition"),
    slotMs,
    bytesProcessed: count(row.total_bytes_processed, "total_bytes_processed"),
    bytesBilled: count(row.total_bytes_billed, "total_bytes_billed"),
    cacheHit: flag(row.cache_hit, "cache_hit"),
    continuous: flag(row.continuous, "continuous"),
    externalModel: (statementType === "CREATE_MODEL" && new RegExp(EXTERNAL_MODEL, "i").test(query ?? "")) || undefined,
    error,
    destination,
    rowsWritten: error ? undefined : readRowsWritten(row.dml_statistics, { statementType, destination, stages }),
    tables: readTables(row.referenced_tables),
    stages,
    insights: insights && readInsights(insights, masks),
    resourceWarning: prose(info?.resource_warning ?? row.resource_warning, "resource_warning", masks),
    previous: readPrevious(insights ?? NOTHING, row),
    optimizations: info || details !== undefined ? readOptimizations(details, masks) : undefined,
    metadataCache: readMetadataCache(row.metadata_cache_statistics, masks),
    materializedViews: readMaterializedViews(row.materialized_view_statistics),
    biEngine: readBiEngine(row.bi_engine_statistics, masks),
  };
}
