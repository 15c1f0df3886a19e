// Runs the job rules and the workload rules on one workload's part of a batch.
import { lazy } from "../base/collections.js";
import { stoppedAtMs } from "../detection/schedule.js";
import type { BatchContext } from "./context.js";
import { judgeWorkloadJobs } from "./jobs/judge.js";
import { jobProblemState } from "./jobs/state.js";
import { assessJobs } from "./jobs/tracker.js";
import { type PooledVerdicts, addPooledVerdicts } from "./track-pools.js";
import { track, trackWithRule } from "./track.js";
import type { WorkloadBatch } from "./workload-batch.js";

/** The verdicts of a pooled job rule are only added to `pooled`, as a pool is tracked once for all its workloads. */
export function trackWorkload(context: BatchContext, batch: WorkloadBatch, pooled: PooledVerdicts): void {
  const { ref, workload, hours, open, rulesWithFindings } = batch;
  const lastActiveMs = open.length > 0 ? context.nowMs : (workload?.latest.lastMs ?? 0);
  const subject = {
    ref,
    expiresMs: lazy(() => stoppedAtMs(lastActiveMs, workload?.schedule)),
    likelyPredecessorId: batch.likelyPredecessorId,
    isDevelopment: () => workload?.isDevelopment() ?? false,
  };

  const judged = judgeWorkloadJobs(context, batch);
  for (const rule of judged.rules) {
    if (rule.pooled) {
      addPooledVerdicts(pooled, rule, judged.hoursOf(rule));
    } else if (rulesWithFindings.has(rule.id) || judged.foundBy(rule)) {
      track(context, rule, subject, jobProblemState, (previous) =>
        assessJobs(context, rule, judged.hoursOf(rule), previous, workload),
      );
    }
  }
  if (!workload || hours.length === 0) return;
  for (const rule of context.rules) {
    if (rule.kind === "workload") trackWithRule(context, rule, subject, workload);
  }
}
