// Matches the stages of two plans by what they do, since BigQuery numbers them anew in each run.
import { hash } from "node:crypto";
import { groupBy } from "../../base/collections.js";
import { largest } from "../../base/statistics.js";
import { formatBytes } from "../../base/units.js";
import { maskVolatile } from "../sql-text.js";
import { describeJoin, listTables } from "./describe.js";
import type { Plan, PlanNode } from "./graph.js";
import { type Join, type Keyed, keyNamesOf, tablesOf } from "./joins.js";

/** The same thing in two runs. One side is missing when only the other run has it. */
export interface Match<T> {
  readonly before?: T;
  readonly after?: T;
}

/** An item with no key is not matched by it. */
type KeyOf<T> = (item: T) => string | undefined;

/** Maps items of `after` to items of `before`, trying each key in turn. Items with equal keys pair up in order. */
function pairByKeys<T>(before: readonly T[], after: readonly T[], keys: readonly KeyOf<T>[]): Map<T, T> {
  const pairs = new Map<T, T>();
  for (const keyOf of keys) {
    const taken = new Set(pairs.values());
    const free = groupBy(before.filter((item) => !taken.has(item)).reverse(), (item) => keyOf(item) ?? "");
    for (const item of after) {
      const key = !pairs.has(item) && keyOf(item);
      const partner = key ? free.get(key)?.pop() : undefined;
      if (partner) pairs.set(item, partner);
    }
  }
  return pairs;
}

function listMatches<T>(before: readonly T[], after: readonly T[], pairs: ReadonlyMap<T, T>): Match<T>[] {
  const taken = new Set(pairs.values());
  return [
    ...after.map((item) => ({ before: pairs.get(item), after: item })),
    ...before.filter((item) => !taken.has(item)).map((item) => ({ before: item })),
  ];
}

/** Matches two lists by the strictest key first. The result has the order of `after`, then what only `before` has. */
export const matchByKeys = <T>(before: readonly T[], after: readonly T[], keys: readonly KeyOf<T>[]): Match<T>[] =>
  listMatches(before, after, pairByKeys(before, after, keys));

const sortedKey = (parts: readonly string[]) => parts.toSorted().join();

/** `Join`, from `S0D: Join+`. */
const kindOf = ({ stage }: PlanNode) => /: (\w+)/.exec(stage.name)?.[1] ?? "";

const tablesKey = ({ tables }: PlanNode) => sortedKey(tables.map(maskVolatile));

/** It leaves out the strategy and the order of the sides, which the planner may change. */
const joinKey = ({ left, right }: Join) =>
  sortedKey([...tablesOf(left, right).map(maskVolatile), ...keyNamesOf(left, right)]);

const joinsKey = ({ joins }: PlanNode) => sortedKey(joins.map(joinKey).filter(Boolean));

interface StageKeys {
  /** The tables, joins and grouping keys of the stage. Empty when the plan names none. */
  readonly work: string;
  /** Its work and the columns that it reads, and the same of every stage that feeds it. */
  readonly subtree: string;
}

function computeKeys(plan: Plan): Map<PlanNode, StageKeys> {
  const keys = new Map<PlanNode, StageKeys>();
  for (const node of plan.nodes) {
    const { reads, groupings, windows, sorts } = node.operations;
    const columnsIn = (lists: readonly (readonly string[] | undefined)[]) =>
      sortedKey(lists.flatMap((list = []) => list.flatMap((name) => plan.trace(node.stage, name)?.name ?? [])));
    const parts = [tablesKey(node), joinsKey(node), ...[groupings, windows, sorts].map(columnsIn)];
    const work = parts.some(Boolean) ? parts.join("|") : "";
    const columns = sortedKey(reads.flatMap(({ table, bound }) => (table ? [...bound.values()] : [])));
    const inputs = sortedKey(node.inputs.map((input) => keys.get(input)?.subtree ?? ""));
    keys.set(node, { work, subtree: hash("sha1", [kindOf(node), work, columns, inputs].join("\n")) });
  }
  return keys;
}

/** Pairs the stages that are left by their position: the same kind of stage, fed by stages that are paired. */
function pairByInputs(before: Plan, after: Plan, pairs: Map<PlanNode, PlanNode>): void {
  const taken = new Set(pairs.values());
  const edges = before.nodes.flatMap((node) => (taken.has(node) ? [] : node.inputs.map((input) => ({ input, node }))));
  const readers = groupBy(edges, ({ input, node }) => `${input.stage.id} ${kindOf(node)}`);
  for (const node of after.nodes) {
    if (pairs.has(node)) continue;
    const partner = node.inputs
      .flatMap((input) => readers.get(`${pairs.get(input)?.stage.id ?? ""} ${kindOf(node)}`) ?? [])
      .find((edge) => !taken.has(edge.node))?.node;
    if (partner) taken.add(partner);
    if (partner) pairs.set(node, partner);
  }
}

/** Every stage of both plans once: those of `after` in their order, then those that only `before` has. */
export function matchStages(before: Plan, after: Plan): Match<PlanNode>[] {
  const keys = new Map([...computeKeys(before), ...computeKeys(after)]);
  const pairs = pairByKeys(before.nodes, after.nodes, [
    (node) => keys.get(node)?.subtree,
    (node) => keys.get(node)?.work,
    // A join that is no longer broadcast moves out of the stage that reads its large table. The match follows the join.
    joinsKey,
    tablesKey,
    (node) => (kindOf(node) === "Output" ? "Output" : undefined),
  ]);
  pairByInputs(before, after, pairs);
  return listMatches(before.nodes, after.nodes, pairs);
}

/** How much more slot time the later one took. Negative when it took less. */
export const addedSlotMs = ({ before, after }: Match<{ readonly slotMs?: number }>): number =>
  (after?.slotMs ?? 0) - (before?.slotMs ?? 0);

/** The smaller input of a join decides whether it is broadcast. Empty unless both plans give that input's size. */
function describeSmallSide(was: Join, is: Join): string {
  const bytesOf = (side: Keyed | undefined) => side?.keys[0]?.inputStage?.shuffledBytes;
  const before = largest([was.left, was.right], (side) => -(bytesOf(side) ?? Infinity));
  const after = [is.left, is.right].filter(({ table }) => table === before?.table);
  const [bytesBefore, bytesAfter] = [bytesOf(before), after.length === 1 ? bytesOf(after[0]) : undefined];
  if (!before?.table || bytesBefore === undefined || bytesAfter === undefined) return "";
  return ` (its small side, ${listTables([before.table])}: ${formatBytes(bytesBefore, bytesAfter)})`;
}

/** How the joins of a matched stage changed, such as `was a broadcast join, and is now a shuffle join`. */
export function describeJoinChanges({ before, after }: Match<PlanNode>): string[] {
  if (!before || !after) return [];
  return matchByKeys(before.joins, after.joins, [joinKey, ({ kind }) => kind]).flatMap(({ before: was, after: is }) => {
    if (!is) return was ? `no longer has the ${describeJoin(was)}` : [];
    if (!was) return `the ${describeJoin(is)} is new in this stage`;
    if (was.strategy === is.strategy) return [];
    return `was a ${was.strategy} join, and is now a ${is.strategy} join${describeSmallSide(was, is)}`;
  });
}
