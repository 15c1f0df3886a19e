// Builds the graph of tables from the catalog's statements and the recorded uses.
import type { Calendar } from "../base/calendar.js";
import { append, groupBy } from "../base/collections.js";
import { largest } from "../base/statistics.js";
import { DAY } from "../base/units.js";
import { stoppedAtMs } from "../detection/schedule.js";
import type { Catalog } from "../workloads/catalog.js";
import { isScriptTable } from "../workloads/statement-tables.js";
import { type Statement, type Versions, workloadOf } from "../workloads/workload.js";
import { logicalNameOf } from "./names.js";
import type { GraphStep, Table } from "./table.js";
import { type UseCatalog, deliversRows, isTest } from "./uses.js";

export interface TableCatalog extends Pick<Catalog, "statements">, UseCatalog {}

export interface TableGraph {
  /** By name. */
  readonly tables: ReadonlyMap<string, Table>;
  /** By workload id. */
  readonly steps: ReadonlyMap<string, GraphStep>;
  /** The logical table of a whole name, as a statement spells it. */
  get(name: string): Table | undefined;
}

const hasSucceeded = ({ history }: Statement) =>
  history.outcomes.succeededMs !== undefined || history.hours.some(({ succeededMs }) => succeededMs !== undefined);

function stepOf(versions: Versions, calendar: Calendar): GraphStep {
  const sorted = versions.length > 1 ? versions.toSorted((a, b) => a.lastMs - b.lastMs) : versions;
  const statement = sorted.at(-1) ?? versions[0];
  // A job that failed lists no tables, so an edit that has never worked keeps those of the version before.
  const { tables } = (versions.length > 1 ? sorted.findLast(hasSucceeded) : undefined) ?? statement;
  // It is read anew each time, since the runs and days of all workloads take twice the memory of the state.
  return { statement, tables, targets: [], workload: () => workloadOf(versions, calendar) };
}

/** A scratch table that has more writers than this is shared by so many tasks that their times say nothing. */
const MAX_SCRATCH_WRITERS = 50;

/** Returns a search for the steps that filled a scratch table for one of its readers. It gives undefined for any other table. */
function indexScratchWriters(
  steps: readonly GraphStep[],
): (name: string, reader: GraphStep) => readonly GraphStep[] | undefined {
  const renames = steps.filter(({ tables }) => tables.mode === "rename");
  // In a swap that keeps a backup, the table itself is renamed too.
  const kept = new Set(renames.map(({ tables }) => tables.writes));
  const renamed = new Set(renames.flatMap(({ tables }) => tables.reads).filter((name) => !kept.has(name)));
  const byKey = new Map<string, [GraphStep, ...GraphStep[]]>();
  const keysOf = (name: string, { tables, statement }: GraphStep) => [
    ...[tables.scriptId, statement.identity.owner?.name].flatMap((owner) => (owner ? `${name} ${owner}` : [])),
    name,
  ];
  for (const step of steps) {
    const { writes, scratch } = step.tables;
    if (writes && (scratch ?? renamed.has(writes))) for (const key of keysOf(writes, step)) append(byKey, key, step);
  }
  return (name, reader) => {
    const all = byKey.get(name);
    if (!all) return isScriptTable(name) ? [] : undefined;
    const own = keysOf(name, reader)
      .map((key) => byKey.get(key))
      .find(Boolean);
    if (own !== all || renamed.has(name)) return own;
    const nearness = ({ statement }: GraphStep) => -Math.abs(reader.statement.lastMs - statement.lastMs);
    return all.length > MAX_SCRATCH_WRITERS ? [] : [largest(all, nearness) ?? all[0]];
  };
}

/** An edge is kept this long after its last use, whatever its schedule. */
const RECENT_MS = 8 * DAY;

/** Another writer has taken over from it, or it has stopped and its table is no longer read. */
function isRetired(step: GraphStep, { writtenMs, readMs }: Table, nowMs: number): boolean {
  const { lastMs } = step.statement;
  if (writtenMs - lastMs > DAY && step.workload().schedule.latenessAfter(writtenMs - lastMs) === "lapsed") return true;
  return nowMs - Math.max(lastMs, readMs) > RECENT_MS && nowMs > stoppedAtMs(lastMs, step.workload().schedule);
}

/** Most of the graph's lists have one or two items, and `push` makes room for seventeen. */
function plus<T>(list: T[], item: T): T[] {
  if (list.length < 4) return list.toSpliced(list.length, 0, item);
  list.push(item);
  return list;
}

export function buildGraph({ statements, tableUses }: TableCatalog, calendar: Calendar, nowMs: number): TableGraph {
  const tables = new Map<string, Table>();
  function tableOf(spelled: string): Table {
    const name = logicalNameOf(spelled);
    let table = tables.get(name);
    if (!table) {
      table = { name, writers: [], readers: [], inputs: [], outputs: [], uses: [], writtenMs: 0, readMs: 0 };
      tables.set(name, table);
    }
    return table;
  }
  for (const use of tableUses.values()) {
    const table = tableOf(use.table);
    table.uses = plus(table.uses, use);
    table.writtenMs = Math.max(table.writtenMs, use.writtenMs ?? 0);
    table.readMs = Math.max(table.readMs, use.readMs ?? 0);
  }

  const audited = [...statements.values()].filter(({ unaudited }) => !unaudited);
  const steps = new Map<string, GraphStep>();
  for (const [id, versions] of groupBy(audited, ({ workloadId }) => workloadId))
    steps.set(id, stepOf(versions, calendar));
  const all = [...steps.values()]
    .filter(({ statement }) => !isTest(statement.identity))
    .sort((a, b) => a.statement.lastMs - b.statement.lastMs);
  const findScratchWriters = indexScratchWriters(all);
  const scratch = new Set(
    all.flatMap((step) =>
      step.tables.writes ? step.tables.reads.filter((name) => findScratchWriters(name, step)) : [],
    ),
  );
  const isScratch = (name: string) => scratch.has(name) || isScriptTable(name);

  /** A step that reads a scratch table stands for itself and for the steps that filled that. */
  function addStep(last: GraphStep, target: Table | undefined): void {
    const chain = new Set([last]);
    for (const step of chain) {
      if (target && !step.targets.includes(target)) {
        step.targets = plus(step.targets, target);
        target.writers = plus(target.writers, step);
      }
      for (const name of step.tables.reads) {
        const input = isScratch(name) ? undefined : tableOf(name);
        if (!input) for (const writer of findScratchWriters(name, step) ?? []) chain.add(writer);
        else if (input !== target && input.readers.at(-1) !== step) input.readers = plus(input.readers, step);
        if (input && target) target.inputs = plus(target.inputs, input);
      }
    }
  }
  for (const step of all) {
    const { writes } = step.tables;
    if (writes && isScratch(writes)) continue;
    const target = writes === undefined ? undefined : tableOf(writes);
    if (target && isRetired(step, target, nowMs)) continue;
    addStep(step, target);
  }

  for (const name of scratch) if (!tables.get(logicalNameOf(name))?.writers.length) tables.delete(logicalNameOf(name));
  for (const table of [...tables.values()]) {
    // A statement that ran once is soon forgotten, and the table remembers what it read.
    const isOrphan = !table.writers.some((step) => deliversRows(step.tables));
    const last = isOrphan && nowMs - Math.max(table.writtenMs, table.readMs) <= RECENT_MS ? table.uses : [];
    const remembered = last.flatMap(({ inputs = [], writtenMs }) => (writtenMs === table.writtenMs ? inputs : []));
    const inputs = new Set([...table.inputs, ...remembered.filter((name) => !isScratch(name)).map(tableOf)]);
    inputs.delete(table);
    table.inputs = [...inputs];
    for (const input of inputs) input.outputs = plus(input.outputs, table);
  }
  return { tables, steps, get: (name) => tables.get(logicalNameOf(name)) };
}
