// Gives the tables that a statement reads and writes their whole names, so that two of one name are told apart.
import type { Job } from "../job/job.js";
import type { Identity } from "./identity.js";
import { isInHiddenDataset, stableTableName } from "./table-names.js";

/** Each is `project.dataset.table`, with the volatile parts of the dataset and the table masked. */
export interface StatementTables {
  readonly reads: readonly string[];
  readonly writes?: string;
}

const shared = new Map<string, string>();
const qualified = new Map<string, string>();
const MAX_CACHED = 100_000;

function remember(cache: Map<string, string>, key: string, name: string): string {
  if (cache.size >= MAX_CACHED) cache.clear();
  cache.set(key, name);
  return name;
}

/** Many statements read the same tables, and this lets them hold one copy of each name. */
export const shareTableName = (name: string): string => shared.get(name) ?? remember(shared, name, name);

/** `project` is the one in which a name without a project is looked up. A project's id can hold a dot or a colon. */
export function qualifyTable(table: string, project: string | null | undefined): string {
  const known = qualified.get(table);
  if (known) return known;
  const given = /^(.+)[.:][^.:]+\.[^.:]+$/.exec(table.replace(/[`[\]]/g, ""))?.[1];
  const name = `${given ?? project ?? "?"}.${stableTableName(table)}`;
  return given ? remember(qualified, table, shareTableName(name)) : name;
}

/** Without its project, if that is the reader's own. */
export const shortenTable = (table: string, project: string | null | undefined): string =>
  table.startsWith(`${project ?? "?"}.`) ? table.slice((project ?? "?").length + 1) : table;

/** `job` is a run that succeeded, since a failed one lists no tables. */
export function findTables({ project, writes }: Identity, job: Job | undefined): StatementTables {
  const reads = (job?.tables ?? []).flatMap((table) => (isInHiddenDataset(table) ? [] : qualifyTable(table, project)));
  const destination = job?.destination && qualifyTable(job.destination, project);
  return {
    reads: [...new Set(reads)].sort(),
    writes: writes && (destination?.endsWith(`.${writes}`) ? destination : qualifyTable(writes, project)),
  };
}

/** The tables that a plan or a profile may mean by `dataset.table`. There is nearly always one. */
export function resolveTable(short: string, { reads }: StatementTables, project: string | undefined): string[] {
  const matching = reads.filter((table) => table.endsWith(`.${short}`));
  return matching.length > 0 ? matching : [qualifyTable(short, project)];
}
