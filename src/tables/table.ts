// Defines a table of the graph, with the workloads that write and read it, and walks from one table to others.
import { shortHash } from "../base/hash.js";
import { HOUR, floorTo } from "../base/units.js";
import type { Origin } from "../workloads/accounts.js";
import { isServiceAccount } from "../workloads/development.js";
import { listHoursMs } from "../workloads/hour-set.js";
import type { StatementTables } from "../workloads/statement-tables.js";
import { type Subject, poolSubject } from "../workloads/subject.js";
import { shortenTable } from "../workloads/tables.js";
import type { Statement, Workload } from "../workloads/workload.js";
import { type TableUse, deliversRows } from "./uses.js";

/** A workload, as the graph sees it. */
export interface GraphStep {
  /** Its version that ran last. */
  readonly statement: Statement;
  readonly tables: StatementTables;
  /** The tables that it builds, itself or by way of a scratch table. Empty when it only reads. */
  targets: Table[];
  workload(): Workload;
}

/** One logical table: its partitions, shards and staging tables are all this table. */
export interface Table {
  /** `project.dataset.table`. */
  readonly name: string;
  writers: GraphStep[];
  /** Without its own writers and its tests. */
  readers: GraphStep[];
  /** The tables that it is built from, and those that are built from it. */
  inputs: Table[];
  outputs: Table[];
  uses: TableUse[];
  /** The end of the last job that wrote it, and of the last that read it. Zero when none is known. */
  writtenMs: number;
  readMs: number;
  /** Kept by `subjectOf` and `listWriteTimes`. */
  subject?: Subject;
  writeTimes?: readonly number[];
}

/** The writer whose owner answers for the table: the last to deliver rows. */
export const mainWriterOf = ({ writers }: Table): GraphStep | undefined =>
  writers.findLast(({ tables }) => deliversRows(tables)) ?? writers.at(-1);

export function isPipeline(step: GraphStep): boolean {
  const workload = step.workload();
  return (step.statement.identity.scheduled || workload.ref().kind === "pipeline") && !workload.isDevelopment();
}

const MIN_TIMED_DAYS = 5;

export const idOfTable = (name: string): string => shortHash("table", name);

/** It has its main writer's project, principal and labels, so that it takes that writer's routes. */
export function subjectOf(table: Table): Subject {
  if (table.subject) return table.subject;
  const statement = mainWriterOf(table)?.statement;
  const origin: Origin = statement?.identity ?? table.uses[0] ?? {};
  const writer = statement && { id: statement.workloadId, name: statement.identity.name };
  const name = shortenTable(table.name, origin.project);
  return (table.subject = {
    ...poolSubject({ subject: "table", table: table.name, writer }, idOfTable(table.name), name, origin),
    tool: statement?.identity.tool ?? null,
    labels: statement?.identity.labels ?? {},
  });
}

/** When it was written, oldest first. A frequent writer's runs are sampled, so some of its times are only the hour. */
export function listWriteTimes(table: Table): readonly number[] {
  if (table.writeTimes) return table.writeTimes;
  const runs = table.writers.flatMap((step) => (deliversRows(step.tables) ? step.workload().runs() : []));
  const exact = [
    ...runs.flatMap(({ failed, endMs }) => (failed ? [] : endMs)),
    ...(table.writtenMs ? [table.writtenMs] : []),
  ];
  const known = new Set(exact.map((ms) => floorTo(ms, HOUR)));
  const hours = table.uses.flatMap(({ writeHours }) => listHoursMs(writeHours)).filter((ms) => !known.has(ms));
  return (table.writeTimes = [...new Set([...exact, ...hours])].sort((a, b) => a - b));
}

/** The hours of one kind in any of these uses, oldest first. */
export function listUseHours(uses: readonly TableUse[], kind: Extract<keyof TableUse, `${string}Hours`>): number[] {
  if (uses.length <= 1) return uses[0] ? listHoursMs(uses[0][kind]) : [];
  return [...new Set(uses.flatMap((use) => listHoursMs(use[kind])))].sort((a, b) => a - b);
}

/** How many hours since then had a read of it that built no table. */
export const countQueryHours = ({ uses }: Table, fromMs: number): number =>
  new Set(uses.flatMap(({ queryHours }) => listHoursMs(queryHours, fromMs))).size;

/** The tables that can be reached from any of `from`, nearest first, each with its distance. Those themselves are left out. */
export function walk(
  from: Iterable<Table>,
  direction: "inputs" | "outputs",
  passes: (table: Table) => boolean = () => true,
): Map<Table, number> {
  const starts = [...from];
  const distances = new Map(starts.map((table) => [table, 0]));
  for (const [table, distance] of distances) {
    for (const next of table[direction]) if (!distances.has(next) && passes(next)) distances.set(next, distance + 1);
  }
  for (const table of starts) distances.delete(table);
  return distances;
}

export const isOnTimer = (step: GraphStep): boolean =>
  isPipeline(step) && (step.statement.identity.scheduled || step.workload().schedule.isTimed(MIN_TIMED_DAYS));

/** Whoever runs a statement by hand may skip a day, and sees what it does. */
export const runsUnattended = (step: GraphStep): boolean =>
  isOnTimer(step) || (isPipeline(step) && isServiceAccount(step.statement.identity.principal));
