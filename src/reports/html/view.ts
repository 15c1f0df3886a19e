// Computes the shades, line widths and labels for drawing a plan.
import { sumOf } from "../../base/statistics.js";
import { formatPercent, formatSlotTime } from "../../base/units.js";
import type { Job } from "../../job/job.js";
import { type Plan, type PlanNode, describeNode, hasFigures, statusOf } from "../../job/plan/index.js";
import type { Edge } from "./layout.js";

export const compact = new Intl.NumberFormat("en", { notation: "compact" });

export const fit = (text: string, length: number) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

export const wordsOf = (node: PlanNode) => describeNode(node).join(", ").replaceAll("`", "");

const maxOf = <T>(items: readonly T[], figureOf: (item: T) => number | undefined) =>
  items.reduce((max, item) => Math.max(max, figureOf(item) ?? 0), 0);

/** What the drawings of one plan share. */
export interface PlanView {
  readonly plan: Plan;
  readonly marked?: PlanNode;
  /** A failed job can report only zeros, which are not drawn. */
  readonly measured: boolean;
  shade(node: PlanNode): string;
  widthOf(edge: Edge): number;
  costOf(node: PlanNode): string;
}

/** `hottestSlotMs` gets the strongest shade. By default it is that of this plan's costliest stage. */
export function viewOf(job: Job, plan: Plan, marked: PlanNode | undefined, hottestSlotMs?: number): PlanView {
  const measured = hasFigures(job.stages ?? []);
  const total = sumOf(plan.nodes, (node) => node.slotMs);
  const heatOf = (node: PlanNode) => node.slotMs ?? 0;
  const [hottest, mostRows] = [
    (hottestSlotMs ?? maxOf(plan.nodes, heatOf)) || 1,
    maxOf(plan.edges, (edge) => edge.rows) || 1,
  ];
  return {
    plan,
    marked,
    measured,
    // Square roots keep small values distinguishable when a few stages are much larger than the rest.
    shade: (node) => (0.55 * Math.sqrt(heatOf(node) / hottest)).toFixed(2),
    widthOf: ({ rows = 0 }) => Math.round(10 + 130 * Math.sqrt(rows / mostRows)) / 10,
    costOf: ({ slotMs = 0, stage }) =>
      total > 0
        ? `${formatSlotTime(slotMs)} · ${slotMs < total / 100 ? "<1%" : formatPercent(slotMs / total)}`
        : (statusOf(stage, job) ?? ""),
  };
}
