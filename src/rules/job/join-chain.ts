// Finds long chains of shuffle joins whose result keeps growing.
import { z } from "zod";
import { largest, sumOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { formatRatio, formatSlotTime } from "../../base/units.js";
import { measures } from "../../findings/measures.js";
import type { Fix } from "../../fixes/fix.js";
import { joinTree } from "../../fixes/join-tree.js";
import { type Join, type Plan, type PlanNode, describeKeys, planOf, shortName, sidesOf } from "../../job/plan/index.js";
import { workedSlotMs } from "../../job/plan/lost-time.js";
import { threshold } from "../options.js";
import { found, jobRule } from "../rule.js";
import { namesIn, nothingInPlan, soundStages } from "./helpers.js";

/** A stage that keeps less than this share of the rows before it has cut the result down, and ends the chain. */
const MIN_CARRIED = 0.5;

const NARROW_FIRST: Fix = {
  title: "Carry less through the joins",
  detail:
    "Put the joins that drop rows first, and those that add wide columns last. Join small lookups to each other " +
    "before the large table, and put joins on the same key next to each other, so that they can share a shuffle. " +
    "Do not regroup LEFT joins into a tree: that changes the result.",
};

interface Link {
  readonly node: PlanNode;
  readonly before?: Link;
  /** The shuffle joins in the chain up to this stage. */
  readonly joins: number;
  /** The shuffle joins in this stage and all its upstream branches. */
  readonly allJoins: number;
}

const shuffleJoinsOf = ({ joins }: PlanNode) => joins.filter((join) => join.strategy === "shuffle").reverse();

/** A balanced tree of joins can also be deep, but it is the suggested fix, so it is not reported. */
const isBalanced = ({ joins, allJoins }: Link) => joins <= Math.ceil(Math.log2(allJoins + 1));

/**
 * Whether a stage keeps enough rows to continue the chain. It is checked only for the inputs of a later stage, because
 * the last join often shares its stage with an aggregate.
 */
const isCarriedOn = ({ node, before }: Link) =>
  (node.stage.recordsWritten ?? Infinity) >= MIN_CARRIED * (before?.node.stage.recordsWritten ?? 0);

function longestChain(plan: Plan): PlanNode[] {
  const links = new Map<PlanNode, Link>();
  for (const node of plan.nodes) {
    const inputs = node.inputs.flatMap((input) => links.get(input) ?? []).filter(isCarriedOn);
    const before = largest(inputs, (link) => link.joins);
    const own = shuffleJoinsOf(node).length;
    const allJoins = own + sumOf(inputs, (link) => link.allJoins);
    if (own > 0) links.set(node, { node, before, joins: own + (before?.joins ?? 0), allJoins });
    else if (before && node.operations.groupings.length === 0) links.set(node, before);
  }
  const longest = largest([...links.values()], ({ joins }) => joins);
  const chain: PlanNode[] = [];
  for (let link = longest; link; link = link.before) chain.push(link.node);
  return longest && isBalanced(longest) ? [] : chain.reverse();
}

/** The tree gives the same rows only for joins of one kind, full or inner, on the same columns. */
function treeFor(joins: readonly Join[]): Fix | undefined {
  const [first] = joins;
  const kind = first?.kind;
  if (!first || (kind !== "full" && kind !== "inner") || joins.some((join) => join.kind !== kind)) return undefined;
  const sides = sidesOf(joins);
  const names = first.left.keys.map((_, i) => new Set(sides.flatMap(({ keys }) => keys[i]?.name ?? [])));
  if (names.length === 0 || names.some(({ size }) => size > 1)) return undefined;
  if (sides.some(({ keys }) => keys.length !== names.length)) return undefined;
  if (sides.some(({ keys }) => keys.some((key) => key?.template && key.template !== "%"))) return undefined;
  // Inner joins on `id` with an unnamed left key are far more often a star of lookups, which a tree would break.
  const traced = sides.every(({ keys }) => keys.every(Boolean));
  if (!traced && kind === "inner") return undefined;

  // Each join adds the side that is not the result so far, whichever way round the plan has them.
  const tables = [first.left.table, first.right.table];
  const seen = new Set(tables);
  for (const { left, right } of joins.slice(1)) {
    const added = [right.table, left.table].find((table) => table && !seen.has(table));
    seen.add(added);
    tables.push(added ?? (left.table === undefined ? right.table : undefined));
  }
  const keys = names.map(
    (_, i) => sides.map(({ keys }) => keys[i]).find((key) => key?.template === "%" && !key.name.includes("."))?.name,
  );
  const tree = joinTree(tables, keys, kind);
  const check = "The plan does not name both sides of every join: check that they all use this key.";
  return traced ? tree : { ...tree, detail: `${tree.detail} ${check}` };
}

export const joinChain = jobRule({
  id: "join-chain",
  summary: "A long run of shuffle joins carries a growing result through each of them.",
  pastTense: "ran a long chain of joins",
  needs: [["job_stages"]],
  explains: ["shuffle-spill", "shuffle-pressure", "heavy-shuffle", "resource-failure", "slot-regression"],
  options: z.object({
    minJoins: threshold(6, "The fewest shuffle joins in a row."),
    minGrowth: threshold(2, "The slot time or output of the chain's largest stage, as a multiple of its first's."),
  }),
  judge(job, { options }) {
    const joinSteps = sumOf(soundStages(job), ({ steps }) => sumOf(steps, ({ kind }) => Number(kind === "JOIN")));
    const plan = joinSteps >= options.minJoins ? planOf(job) : undefined;
    const chain = plan ? longestChain(plan) : [];
    const joins = chain.flatMap(shuffleJoinsOf);
    const [first, last] = [chain[0]?.stage, chain.at(-1)?.stage];
    if (!first || !last || joins.length < options.minJoins) return nothingInPlan(job);
    const growthIn = (figure: "slotMs" | "shuffledBytes" | "recordsWritten") =>
      Math.max(...chain.map(({ stage }) => stage[figure] ?? 0)) / (first[figure] || Infinity);
    const growth = Math.max(growthIn("slotMs"), growthIn("shuffledBytes"), growthIn("recordsWritten"));
    if (growth < options.minGrowth) return nothingInPlan(job);

    const slotMs = sumOf(chain, workedSlotMs);
    const sides = sidesOf(joins);
    const kinds = [...new Set(joins.map(({ kind }) => kind))];
    const tree = treeFor(joins);
    return found({
      headline: `chains ${joins.length} ${kinds.length === 1 && kinds[0] !== "other" ? kinds.join() : "shuffle"} joins`,
      summary: sentences(
        `${joins.length} shuffle joins run in a row, from ${shortName(first)} to ${shortName(last)}, and grow ${formatRatio(growth)} on the way.`,
        first.slotMs &&
          last.slotMs &&
          `From the first stage to the last: ${formatSlotTime(first.slotMs, last.slotMs)}.`,
      ),
      explanation: `Each join, on ${describeKeys(...sides)}, shuffles all that the joins before it have built.`,
      stage: largest(chain, workedSlotMs)?.stage.name,
      evidence: {
        measures: measures({
          joins: [joins.length, "count"],
          firstStage: [first.slotMs, "slot-ms"],
          lastStage: [last.slotMs, "slot-ms"],
          growth: [growth, "ratio"],
        }),
        ...namesIn(...sides),
      },
      // No more than half, which is what the tree saved in the one published case.
      cost: { slotMs: Math.max(0, Math.min(slotMs / 2, slotMs - chain.length * (first.slotMs ?? 0))) },
      fixes: [tree ?? NARROW_FIRST],
    });
  },
});
