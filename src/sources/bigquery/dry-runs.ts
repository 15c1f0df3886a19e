// Has BigQuery check, without running it, every query that any command can send, and lists the views' columns.
import type { TableField } from "@google-cloud/bigquery";
import { DAY, HOUR, MINUTE, floorTo, isoTime } from "../../base/units.js";
import type { Config } from "../../config/index.js";
import { calendarOf } from "../../engine/settings.js";
import type { Scope } from "../../workloads/scope.js";
import { accessQuery } from "./access.js";
import { activityQuery } from "./activity.js";
import { assignmentsQuery } from "./assignments.js";
import { sizeQuery } from "./byte-cap.js";
import { openClient } from "./client.js";
import { continuousQuery } from "./continuous.js";
import { demandQuery, namesQuery } from "./demand-query.js";
import { BigQueryError, asResult } from "./errors.js";
import { EXPORTED_VIEWS, exportQuery } from "./export-query.js";
import { MAX_PROJECTS } from "./grouped-slices.js";
import { inspectQuery } from "./jobs.js";
import { countQuery } from "./late-jobs.js";
import { usesQuery } from "./neighbours.js";
import { inParentView, parentOf, parentViewName, sharingQuery } from "./parent.js";
import { probeQuery } from "./probe.js";
import { commitmentsQuery, reservationsQuery } from "./reservations.js";
import { shuffleRatioQuery } from "./shuffle-ratios.js";
import { boundsOf } from "./slice.js";
import { summaryQuery } from "./summary-query.js";
import { totalsQuery } from "./totals.js";
import { type Query, createdIn, rangeParameters, viewName } from "./view.js";
import { longJobsQuery } from "./windows.js";

/** Each with a name for people: its label, and its form where it has several. The project stands in for an admin project. */
export function listQueries(config: Config, scope: Scope, nowMs: number): [name: string, query: Query][] {
  const range = { fromMs: floorTo(nowMs, HOUR) - HOUR, toMs: nowMs };
  const cursor = { watermarkMs: range.fromMs, openSinceMs: [floorTo(nowMs - DAY, MINUTE)] };
  const request = { cursor, fromMs: range.fromMs, untilMs: nowMs, isLatest: true, maxRows: Infinity };
  const bounds = boundsOf({ ...request, detail: "full" });
  const [lookup, admin] = [
    { scope, created: bounds.created },
    { adminProject: scope.project, region: scope.region },
  ];
  const window = { ...scope, jobId: "", reservation: null, from: isoTime(range.fromMs), to: isoTime(nowMs) };
  const named = (query: Query, form?: string): [string, Query] => [
    `${query.purpose}${form ? ` (${form})` : ""}`,
    query,
  ];
  const totals = totalsQuery(scope, bounds, calendarOf(config));
  const parent = parentOf(config);
  // BigQuery may refuse a query for its size alone, so this one has as many views as a cycle's.
  const others = Array.from({ length: MAX_PROJECTS - 1 }, () => lookup);
  return [
    named(summaryQuery(scope, bounds, config)),
    named(summaryQuery(scope, bounds, config, { plans: false }), "without plans"),
    named(totals),
    named(longJobsQuery(scope, nowMs)),
    named(countQuery(scope, range)),
    named(continuousQuery(scope, cursor.openSinceMs)),
    named(sizeQuery(scope, bounds.created)),
    named(shuffleRatioQuery(scope, bounds.created, [""])),
    ...(["slots", "shuffle"] as const).flatMap((resource) =>
      (["timeline", "overlap"] as const).map((basis) =>
        named(usesQuery(config, lookup, { ...window, resource }, basis), `${resource}, by ${basis}`),
      ),
    ),
    ...(["minute", "row"] as const).map((wanted) =>
      named(inspectQuery({ ...scope, jobId: "" }, wanted, range), wanted),
    ),
    named(probeQuery(scope, nowMs)),
    named(demandQuery(scope, range)),
    named(namesQuery(scope, range, config)),
    named(reservationsQuery(admin, range, false)),
    named(reservationsQuery(admin, range, true), "by second"),
    named(commitmentsQuery(admin)),
    named(assignmentsQuery(scope)),
    ...EXPORTED_VIEWS.map((view) =>
      named({ purpose: "export", sql: exportQuery({ ...scope, view, sinceMs: HOUR }), parameters: {} }, view),
    ),
    ...(parent
      ? [
          named(activityQuery(parent, scope.region, range, false)),
          named(activityQuery(parent, scope.region, range, true), "in a new region"),
          named(accessQuery([scope, scope], nowMs)),
          named(summaryQuery(scope, bounds, config, { plans: true, others }), "of several projects"),
          named(inParentView(totals, parent, scope), `from ${parent.name}`),
          named(sharingQuery(parent, scope.region, { ...window, resource: "slots" })),
        ]
      : []),
  ];
}

/** The views that slotwatch reads, each with the column that it is partitioned by. */
const VIEWS = {
  JOBS_BY_PROJECT: "creation_time",
  JOBS_TIMELINE_BY_PROJECT: "job_creation_time",
  RESERVATIONS_TIMELINE: "period_start",
  CAPACITY_COMMITMENT_CHANGES: undefined,
  ASSIGNMENTS: undefined,
};

/** Such as `labels[].key STRING`. */
const listColumns = (fields: readonly TableField[], prefix = ""): string[] =>
  fields.flatMap(({ name, type, mode, fields }) => {
    const path = `${prefix}${name}${mode === "REPEATED" ? "[]" : ""}`;
    return fields ? listColumns(fields, `${path}.`) : `${path} ${type}`;
  });

/** A dry run reads no row, so nothing here is from a job. */
export interface DryRuns {
  readonly queries: readonly { readonly name: string; readonly error?: BigQueryError }[];
  readonly views: readonly { readonly name: string; readonly columns?: string[]; readonly error?: BigQueryError }[];
}

export async function dryRunAll(config: Config, scope: Scope, nowMs: number): Promise<DryRuns> {
  const [client, parent] = [await openClient(config), parentOf(config)];
  const queries = listQueries(config, scope, nowMs).map(async ([name, query]) => {
    const result = await client.estimate(scope, query).catch(asResult);
    return result instanceof BigQueryError ? { name, error: result } : { name };
  });
  const ranges = [{ fromMs: nowMs - 1, toMs: nowMs }];
  const views = [
    ...Object.entries(VIEWS).map(([view, column]) => [viewName(scope, view), column] as const),
    ...(parent ? [[parentViewName(parent, scope.region), "creation_time"] as const] : []),
  ].map(async ([view, column]) => {
    const sql = `SELECT * FROM ${view}${column ? ` WHERE ${createdIn(ranges, column)}` : ""}`;
    const query = { purpose: "columns", sql, parameters: column ? rangeParameters(ranges) : {} };
    const [name, result] = [view.replaceAll("`", ""), await client.describe(scope, query).catch(asResult)];
    return result instanceof BigQueryError ? { name, error: result } : { name, columns: listColumns(result) };
  });
  return { queries: await Promise.all(queries), views: await Promise.all(views) };
}
