// Finds the tables that a statement reads and writes, and how it writes.
import { createLastResults, lazy, mapDefined } from "../base/collections.js";
import { shortHash } from "../base/hash.js";
import type { Job } from "../job/job.js";
import { maskSql } from "../job/sql-text.js";
import type { Identity } from "./identity.js";
import {
  findReads,
  findRename,
  findWrite,
  hasHash,
  hasRandomName,
  isTemporary,
  stableTableName,
} from "./table-names.js";
import { TEMPORARY_DATASET, qualifyTable, shareTableName } from "./tables.js";

/**
 * How a statement changes its table. `rename` puts another table in its place. The view does not say whether a load, a
 * copy or a query with a destination appends or replaces, so that is `unknown`.
 */
export type WriteMode = "replace" | "append" | "merge" | "update" | "remove" | "rename" | "unknown";

/** Each is `project.dataset.table`, with the volatile parts of the dataset and the table masked. */
export interface StatementTables {
  readonly reads: readonly string[];
  /** Undefined when it changes no rows, as for a view. */
  readonly writes?: string;
  readonly mode?: WriteMode;
  /** `writes` is made for one run, and another statement takes its rows on. */
  readonly scratch?: boolean;
  /** The script that it was part of, if it used that script's temporary tables. */
  readonly scriptId?: string;
}

/** By the statement's type, or else by the start of its text. The first that fits is taken. */
const MODES: readonly (readonly [RegExp, WriteMode | undefined])[] = [
  [/^CREATE_TABLE_AS_SELECT|^create\s+(?:or\s+replace\s+)?(?:\w+\s+)?table\s[^]*?\b(?:as|copy|clone)\b/i, "replace"],
  [/^insert/i, "append"],
  [/^merge/i, "merge"],
  [/^update/i, "update"],
  [/^(?:delete|truncate|drop)/i, "remove"],
  [/^(?:\(|select|with|load|$)/i, "unknown"],
];
/** These types do not say enough without their text. */
const VAGUE_TYPES = /^(?:|ALTER_TABLE|CREATE_TABLE|CREATE_SNAPSHOT_TABLE)$/;

/** Whether a whole name stands for a script's or a session's temporary table. */
export const isScriptTable = (table: string): boolean => table.includes("._script.");

/** What a statement's tables depend on, with `Run`. `findTables` must list each field of the two. */
type Writer = Pick<Identity, "project" | "text" | "transfer" | "writes" | "temporary" | "owner" | "principal">;

/** Each run of a script has a dataset of its own, so its temporary tables are named after who runs it. */
function nameTable(table: string, { project, owner, principal }: Writer): string | undefined {
  // SQLMesh's hash stands for one model, and is all that tells its table from others.
  const hash = /sqlmesh_md5__([\da-f]{6})/.exec(table)?.[1];
  if (hash) return qualifyTable(table, project).replace(/_\*$/, `_${hash}`);
  if (!TEMPORARY_DATASET.test(table) && table.includes(".")) return qualifyTable(table, project);
  const name = stableTableName(table);
  if (name.startsWith("anon")) return undefined;
  return shareTableName(`${shortHash(project, owner?.name ?? principal)}._script.${name}`);
}

/** A loader's table with a random name. One that is named with a date is a shard, and is kept. */
const isScratch = (table: string, { transfer, temporary = false }: Writer) =>
  !table.includes("sqlmesh__") &&
  (temporary ||
    hasRandomName(table) ||
    isTemporary(stableTableName(table)) ||
    (transfer !== undefined && hasHash(table)));

type Run = Pick<Job, "tables" | "destination" | "statementType" | "parentId">;

function readTables(identity: Writer, run: Omit<Run, "parentId">): StatementTables {
  const { project, text = "", transfer } = identity;
  const { tables = [], destination, statementType = "" } = run;
  const masked = lazy(() => maskSql(text).masked);
  const kind = transfer ? "" : VAGUE_TYPES.test(statementType) ? masked() : statementType;
  const renamed = findRename(kind);
  if (renamed) {
    const from = qualifyTable(destination ?? renamed.from, project);
    return { reads: [from], writes: from.replace(/[^.]*$/, () => stableTableName(renamed.to)), mode: "rename" };
  }

  const named = mapDefined(tables.length > 0 ? tables : findReads(masked()), (table) => nameTable(table, identity));
  const reads = [...new Set(named)].sort();
  const mode = identity.writes === undefined ? undefined : MODES.find(([pattern]) => pattern.test(kind))?.[1];
  const isDestination = mode && destination !== undefined && stableTableName(destination) === identity.writes;
  const spelled = lazy(() =>
    [findWrite(masked())?.table].find((one) => one && stableTableName(one) === identity.writes),
  );
  const target = mode && (isDestination ? destination : (spelled() ?? identity.writes));
  const writes = target && nameTable(target, identity);
  return {
    reads,
    ...(writes && { writes, mode }),
    ...(writes && (isScriptTable(writes) || isScratch(target, identity)) && { scratch: true }),
  };
}

/** By the run's list of tables, which a file's runs of one statement share. */
const found = createLastResults<StatementTables>();

/** `run` is one that succeeded. A failed job and a cache hit list no tables, and then the text says what it reads. */
export function findTables(identity: Identity, run: Run): StatementTables {
  const { project, text, transfer, writes, temporary, owner, principal } = identity;
  const { tables, statementType = "", parentId } = run;
  // A query that only reads has a new destination on each run, for its result.
  const destination = writes !== undefined || VAGUE_TYPES.test(statementType) ? run.destination : undefined;
  const inputs = [project, text, transfer, writes, temporary, owner?.name, principal, destination, statementType];
  const own = found(tables, inputs, () => readTables(identity, { tables, destination, statementType }));
  const usesScript = own.mode !== "rename" && (isScriptTable(own.writes ?? "") || own.reads.some(isScriptTable));
  return usesScript && parentId !== undefined ? { ...own, scriptId: parentId } : own;
}

/** The tables that a plan or a profile may mean by `dataset.table`. There is nearly always one. */
export function resolveTable(short: string, { reads }: StatementTables, project: string | undefined): string[] {
  const matching = reads.filter((table) => table.endsWith(`.${short}`));
  return matching.length > 0 ? matching : [qualifyTable(short, project)];
}
