// Finds sorts and window functions that run on only a few workers.
import { z } from "zod";
import { largest, sumOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { SECOND, formatDuration, formatPercent, formatSlotTime, plural } from "../../base/units.js";
import { measures } from "../../findings/measures.js";
import type { Fix } from "../../fixes/fix.js";
import { type Stage, elapsedMsOf } from "../../job/job.js";
import { type PlanNode, keyedBy, planOf } from "../../job/plan/index.js";
import { delayOf } from "../../job/plan/lost-time.js";
import { share, threshold } from "../options.js";
import { found, jobRule } from "../rule.js";
import { namesIn, nothingInPlan, soundStages } from "./helpers.js";

const KINDS: Record<"sort" | "window", { headline: string; explanation: string; fix: Fix }> = {
  sort: {
    headline: "sorts all its rows",
    explanation: "An ORDER BY with no LIMIT brings every row to a few workers, so more slots do not speed it up.",
    fix: {
      title: "Drop the ORDER BY, or give it a LIMIT",
      detail:
        "Sort only in the outermost query, and only if its reader needs the order: a table keeps none. With a LIMIT, " +
        "each worker keeps just its own top rows. To order a table for pruning, cluster it.",
    },
  },
  window: {
    headline: "runs a window over all its rows",
    explanation: "A window with no PARTITION BY brings every row to one worker, so more slots do not speed it up.",
    fix: {
      title: "Partition the window",
      detail:
        "Add a PARTITION BY, such as the date or the customer. For a unique id use `GENERATE_UUID()`, and for a grand " +
        "total join a one-row aggregate. Not when you need one ranking of all rows: filter or aggregate them first.",
    },
  },
};

const workOf = (stage: Stage) => stage.slotMs ?? stage.computeMsMax ?? 0;

/** A window function sorts its own partitions, so the SORT step of its stage does not indicate a global ORDER BY. */
function kindOf({ operations: { windows, sorts, limited } }: PlanNode): keyof typeof KINDS | undefined {
  if (windows.length > 0) return windows.some((keys) => keys?.length === 0) ? "window" : undefined;
  return sorts.length > 0 && !limited ? "sort" : undefined;
}

export const serialStage = jobRule({
  id: "serial-stage",
  summary: "A sort or a window runs on a few workers, and takes a large share of the job.",
  pastTense: "had a stage on a single worker",
  needs: [["job_stages"]],
  explains: ["resource-failure", "slot-regression"],
  options: z.object({
    maxParallelInputs: threshold(4, "The most parallel inputs of a stage that counts as serial."),
    minSlotSeconds: threshold(10, "The least slot time of the stage."),
    minShare: share(0.25, "The stage's least share of the job's slot time, or of its elapsed time."),
  }),
  judge(job, { options }) {
    const stages = soundStages(job);
    const narrow = stages.filter(
      (stage) =>
        (stage.parallelInputs ?? Infinity) <= options.maxParallelInputs &&
        workOf(stage) >= options.minSlotSeconds * SECOND,
    );
    const plan = narrow.length > 0 ? planOf(job) : undefined;
    if (!plan) return nothingInPlan(job);
    const totalMs = job.slotMs || sumOf(stages, workOf);
    const elapsedMs = elapsedMsOf(job) || Infinity;
    const serial = narrow.flatMap((stage) => {
      const node = plan.nodeOf(stage.id);
      const kind = node?.stage === stage ? kindOf(node) : undefined;
      if (!node || !kind) return [];
      // The elapsed time may be mostly waiting, which the sort did not cause.
      const ownMs = Math.min(node.ownMs || Infinity, workOf(stage));
      const large = Math.max(workOf(stage) / totalMs, ownMs / elapsedMs) >= options.minShare;
      return large ? [{ node, kind, ownMs }] : [];
    });
    const worst = largest(serial, ({ ownMs }) => ownMs);
    if (!worst) return nothingInPlan(job);

    const { node, kind, ownMs } = worst;
    const { stage, operations } = node;
    const { headline, explanation, fix } = KINDS[kind];
    const workers = plural(stage.parallelInputs ?? 1, "worker");
    const slotShare = Math.min(1, workOf(stage) / totalMs);
    return found({
      headline: `${headline} on ${workers}`,
      summary: sentences(
        `${stage.name} took ${formatDuration(Math.min(ownMs, elapsedMs))} on ${workers}, and ${formatPercent(slotShare)} of the job's ${formatSlotTime(totalMs)}.`,
        stage.recordsRead && `It read ${plural(stage.recordsRead, "row")}.`,
      ),
      explanation,
      stage: stage.name,
      evidence: {
        measures: measures({
          parallelInputs: [stage.parallelInputs, "count"],
          rows: [stage.recordsRead, "rows"],
          slotTime: [stage.slotMs, "slot-ms"],
          slotShare: [slotShare, "share"],
        }),
        ...namesIn(keyedBy(operations.sorts.flat().map((variable) => plan.trace(stage, variable)))),
      },
      cost: { delayMs: delayOf(job, plan, node, ownMs) },
      fixes: [fix],
    });
  },
});
