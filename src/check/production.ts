// Finds the statements with which production builds a dbt model, and says how it builds it.
import type { Calendar } from "../base/calendar.js";
import { groupBy } from "../base/collections.js";
import { largest } from "../base/statistics.js";
import { stoppedAtMs } from "../detection/schedule.js";
import { isStagingName, logicalNameOf } from "../tables/names.js";
import type { WriteMode } from "../workloads/statement-tables.js";
import { stableTableName } from "../workloads/table-names.js";
import { qualifyTable } from "../workloads/tables.js";
import { type Statement, type Versions, type Workload, workloadOf } from "../workloads/workload.js";
import type { ModelBuild } from "./build.js";

/** One target that builds the model: there can be one for each region or tenant. */
export interface Target {
  /** How its last statement writes the model's table. Undefined for a view. */
  readonly mode: WriteMode | undefined;
  /** The versions of that statement. */
  readonly last: Workload;
  /** What runs before it in each build, such as the statement that fills `__dbt_tmp`. */
  readonly earlier: readonly Workload[];
  readonly hasStopped: boolean;
}

/** As dbt's `job-label` writes a node's id. */
const MAX_LABEL_LENGTH = 63;
const asLabel = (id: string) =>
  id
    .toLowerCase()
    .replace(/[^a-z0-9_-]/g, "_")
    .slice(0, MAX_LABEL_LENGTH);

export const tableOf = ({ identity }: Statement) => logicalNameOf(identity.writes ?? "");
const lastPart = (table: string) => table.slice(table.lastIndexOf(".") + 1);
export const datasetOf = (table: string) => table.split(".").at(-2);
export const isStaging = ({ identity }: Statement) => isStagingName(identity.writes ?? "");

export type ModelIndex = ReadonlyMap<string | undefined, readonly Statement[]>;

/** dbt's statements that write something, by their node's id. Those with no query comment are under `undefined`. */
export const indexModels = (statements: Iterable<Statement>): ModelIndex =>
  groupBy(
    [...statements].filter(
      ({ identity: { tool, labels, writes }, unaudited }) =>
        !unaudited && writes !== undefined && (tool === "dbt" || "dbt_invocation_id" in labels),
    ),
    ({ identity }) => (identity.tool === "dbt" ? identity.owner?.name : undefined),
  );

/** A model's hooks carry its id too, and write other tables. A label can be cut to the same text for two models. */
export function findStatements(index: ModelIndex, { id, table }: ModelBuild): readonly Statement[] {
  const names = [lastPart(stableTableName(table ?? id)), lastPart(id)];
  const writesIt = (statement: Statement) => names.includes(lastPart(tableOf(statement)));
  const labelled = index.get(asLabel(id)) ?? [];
  const named = [...(index.get(id) ?? []), ...(id.length < MAX_LABEL_LENGTH ? labelled : labelled.filter(writesIt))];
  if (named.length === 0) return (index.get(undefined) ?? []).filter(writesIt);
  if (named.some(writesIt)) return named.filter(writesIt);
  // CI can give the table another name. Hooks seldom replace or merge into a table.
  const building = named.filter((one) => one.tables.mode !== "append" && one.tables.mode !== "update");
  return building.length > 0 ? building : named;
}

/** Enough that a full refresh or two do not make an incremental model a table. */
const RECENT_BUILDS = 5;

function targetOf(statements: readonly Statement[], calendar: Calendar, nowMs: number): Target | undefined {
  const kinds = groupBy(statements, (one) => (isStaging(one) ? "staging" : (one.tables.mode ?? "view")));
  const parts = Array.from(kinds, ([kind, versions]) => ({ kind, workload: workloadOf(versions, calendar) }));
  const isEarlier = ({ kind }: (typeof parts)[number]) => kind === "staging" || kind === "remove";
  const builds = parts
    .filter((part) => !isEarlier(part))
    .flatMap((part) => part.workload.runs(RECENT_BUILDS).map(({ endMs }) => ({ part, endMs })))
    .sort((a, b) => b.endMs - a.endMs)
    .slice(0, RECENT_BUILDS);
  const [usual] = largest([...groupBy(builds, ({ part }) => part)], ([, same]) => same.length) ?? [];
  // A view's runs use nothing, so they may not be kept.
  const last = (usual ?? parts.find(({ kind }) => kind === "view"))?.workload;
  if (!last) return undefined;
  const { mode } = last.latest.tables;
  const before = mode === "replace" ? [] : parts.filter(isEarlier).map(({ workload }) => workload);
  const earlier = before.filter(
    (one) => one.schedule.latenessAfter(last.latest.lastMs - one.latest.lastMs) !== "lapsed",
  );
  return { mode, last, earlier, hasStopped: nowMs > stoppedAtMs(last.latest.lastMs, last.schedule) };
}

/** As `project.dataset.table`. */
export const tableWrittenBy = ({ last: { latest } }: Target): string =>
  latest.tables.writes ?? qualifyTable(latest.identity.writes ?? "", latest.identity.project);

const MIN_TIMED_DAYS = 5;

/** The history also holds the builds of developers and of CI, this very one among them. */
export function findTargets(index: ModelIndex, model: ModelBuild, calendar: Calendar, nowMs: number): Target[] {
  const places: Iterable<Versions> = groupBy(findStatements(index, model), (statement) => {
    const { project, region, owner } = statement.identity;
    return [project, region, owner?.namespace, datasetOf(tableOf(statement))].join(" ");
  }).values();
  const all = [...places].flatMap((statements) => targetOf(statements, calendar, nowMs) ?? []);
  const ownTable = model.table && qualifyTable(model.table, undefined);
  const isOwn = (target: Target) => tableWrittenBy(target) === ownTable;
  const plain = all.filter((target) => !target.last.latest.development && !isOwn(target));
  if (plain.some(({ hasStopped }) => !hasStopped)) return plain;
  // Production can have a name such as `dev`, or be the very table that the run results name. Then only its schedule shows it.
  const regular = all.filter((target) => {
    const { latest, schedule } = target.last;
    if (isOwn(target)) return !latest.development && schedule.isTimed(MIN_TIMED_DAYS);
    return latest.development === true && !target.last.isDevelopment();
  });
  return [...plain, ...regular];
}
