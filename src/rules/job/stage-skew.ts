// Finds stages in which one worker does far more than the others.
import { z } from "zod";
import { largest } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { SECOND, formatDuration, formatPercent, formatRatio } from "../../base/units.js";
import { diagnoseStraggler, unknownSkew } from "../../diagnosis/straggler.js";
import { measures } from "../../findings/measures.js";
import type { Insight, Stage } from "../../job/job.js";
import { type Plan, type PlanNode, describeKeys, isFolded, planOf, shortName } from "../../job/plan/index.js";
import { delayOf } from "../../job/plan/lost-time.js";
import { threshold } from "../options.js";
import { found, jobRule } from "../rule.js";
import { insightsOf, namesIn, nothingInPlan, soundStages } from "./helpers.js";

/** Estimating a straggler's delay walks the critical path, so it is done only for the slowest ones. */
const MAX_CANDIDATES = 100;

const lagOf = ({ computeMsMax = 0, computeMsAvg = computeMsMax }: Stage) => computeMsMax - computeMsAvg;

/**
 * Maps each stage that an insight is about to its skew sources. The sources only wrote the skewed rows: the stage that
 * reads them is the slow one.
 */
function flaggedIn(plan: Plan, insights: readonly (Insight & { kind: "partition-skew" })[]): Map<PlanNode, Stage[]> {
  const readers = new Map<PlanNode | undefined, PlanNode>();
  if (insights.length > 0) for (const node of plan.nodes) for (const input of node.inputs) readers.set(input, node);
  const flagged = new Map<PlanNode, Stage[]>();
  for (const { stageId, sourceStageIds } of insights) {
    const sources = sourceStageIds.flatMap((id) => plan.nodeOf(id) ?? []);
    const node = plan.nodeOf(stageId) ?? readers.get(sources[0]) ?? sources[0];
    if (node)
      flagged.set(
        node,
        sources.map(({ stage }) => stage),
      );
  }
  return flagged;
}

export const stageSkew = jobRule({
  id: "stage-skew",
  summary: "One worker of a stage does far more than the others, and the job waits for it.",
  pastTense: "had a skewed stage",
  needs: [["job_stages", "query_info"]],
  explains: [
    "shuffle-spill",
    "shuffle-pressure",
    "heavy-shuffle",
    "resource-failure",
    "slot-regression",
    "runaway-job",
  ],
  options: z.object({
    minRatio: threshold(10, "The slowest worker's compute time, as a multiple of the stage's average."),
    minSlowestSeconds: threshold(1, "The least compute time of the slowest worker."),
    rewriteAboveSeconds: threshold(60, "The delay from which splitting or salting the join is suggested."),
  }),
  judge(job, { options }) {
    const insights = insightsOf(job, "partition-skew");
    const stragglers = soundStages(job).filter(
      (stage) =>
        (stage.computeMsMax ?? 0) >= options.minSlowestSeconds * SECOND &&
        (stage.computeMsMax ?? 0) >= options.minRatio * (stage.computeMsAvg ?? Infinity) &&
        !isFolded(stage),
    );
    if (stragglers.length + insights.length === 0) return nothingInPlan(job);

    const plan = planOf(job);
    const flagged = plan && flaggedIn(plan, insights);
    const nodes = [...stragglers.flatMap(({ id }) => plan?.nodeOf(id) ?? []), ...(flagged?.keys() ?? [])];
    const delayIn = (node: PlanNode) => plan && delayOf(job, plan, node, lagOf(node.stage));
    const node = largest(nodes.toSorted((a, b) => lagOf(b.stage) - lagOf(a.stage)).slice(0, MAX_CANDIDATES), delayIn);
    const delayMs = node && delayIn(node);
    const slow = (delayMs ?? 0) >= options.rewriteAboveSeconds * SECOND;
    const { subject, explanation, sides, fixes } =
      plan && node ? diagnoseStraggler(plan, node, { slow, sources: flagged?.get(node) ?? [] }) : unknownSkew();
    const { computeMsMax: slowestMs, computeMsAvg: averageMs, startMs, endMs } = node?.stage ?? {};
    const wallMs = startMs && endMs && endMs - startMs;
    const ratio = slowestMs && averageMs ? slowestMs / averageMs : undefined;
    const waiter = node && plan?.nodes.find(({ waitedFor }) => waitedFor === node);
    const waiterShare = (waiter?.stage.slotMs ?? 0) / (job.slotMs ?? Infinity);
    const keyed = sides.some(({ keys }) => keys.some(Boolean));
    return found({
      headline: `has a skewed ${subject}${keyed ? ` on ${describeKeys(...sides).replaceAll("`", "")}` : ""}`,
      summary: sentences(
        node &&
          slowestMs &&
          averageMs !== undefined &&
          `The slowest worker of ${node.stage.name} computed for ${formatDuration(slowestMs)}, against an average ` +
            `of ${formatDuration(averageMs)}${ratio ? ` (${formatRatio(ratio)})` : ""}.`,
        wallMs &&
          (slowestMs ?? 0) > wallMs &&
          `That is BigQuery's count: by the clock, the stage took ${formatDuration(wallMs)}.`,
        insights.length > 0 && "BigQuery reports partition skew.",
        waiter &&
          waiterShare >= 0.25 &&
          `${shortName(waiter.stage)} holds ${formatPercent(waiterShare)} of the slot time, but only waited for ${shortName(node.stage)}.`,
      ),
      explanation,
      stage: node?.stage.name,
      evidence: {
        measures: measures({
          slowestWorker: [slowestMs, "ms"],
          averageWorker: [averageMs, "ms"],
          skew: [ratio, "ratio"],
        }),
        ...(sides.length > 0 ? namesIn(...sides) : { tables: node?.tables }),
      },
      cost: { delayMs },
      fixes,
    });
  },
});
