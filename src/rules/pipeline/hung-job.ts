// Finds a pipeline's job that is still running far past its usual time, whatever its slot time.
import { z } from "zod";
import { largest, median, medianOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import {
  DAY,
  HOUR,
  MINUTE,
  SECOND,
  WEEK,
  formatCount,
  formatDuration,
  formatRatio,
  formatSlotTime,
  plural,
} from "../../base/units.js";
import { measures } from "../../findings/measures.js";
import { lateTogether } from "../../findings/shared-cause.js";
import type { Fix } from "../../fixes/fix.js";
import { cancelJob, setJobTimeout } from "../../fixes/job-control.js";
import type { Job } from "../../job/job.js";
import type { PastRun } from "../../workloads/history/past-runs.js";
import { countWaits } from "../../workloads/history/waits.js";
import { findPeriod } from "../../workloads/schedule.js";
import { insightsOf } from "../job/helpers.js";
import { threshold } from "../options.js";
import { CLEAN, type JobContext, cannotTell, found, jobRule } from "../rule.js";

const MIN_RUNS = 3;
const RECENT_RUNS = 60;
/** A run this much longer than an earlier one is not like it. */
const OVER_EARLIER = 1.5;
/** Slow runs that keep no schedule are normal once there are this many. */
const COMMON_SLOW_RUNS = 4;
/** One slow start is normal, and this many in an hour are a queue. */
const QUEUE = { jobs: 10, waitMs: 20 * SECOND };

const FIND_HOLDERS: Fix = {
  title: "Look at who holds the slots before you cancel it",
  detail:
    "A job that is short of slots loses its work when it is cancelled, and its retry waits too. The slot-contention " +
    "finding names the jobs that hold them.",
};

const timeOf = (run: PastRun) => run.elapsedMs ?? run.durationMs;

/** Whether the workload is known to take this long: last time, often, or at this point of its schedule. */
function isUsualSlowRun({ createdMs }: Job, elapsedMs: number, runs: readonly PastRun[]): boolean {
  const slow = runs.filter((run) => OVER_EARLIER * (timeOf(run) ?? 0) > elapsedMs);
  // The last run counts because a lasting slowdown is a regression.
  if (slow.at(-1) === runs.at(-1) || slow.length >= COMMON_SLOW_RUNS) return true;
  // Runs are sampled, and a rebuild may skip a week, so these need not be in a row.
  const repeatsEvery = (periodMs: number) => {
    const isAtSameTime = ({ startHourMs }: PastRun) => (createdMs - startHourMs + 2 * HOUR) % periodMs <= 4 * HOUR;
    return slow.filter(isAtSameTime).length >= Math.max(2, runs.filter(isAtSameTime).length / 3);
  };
  const startsMs = slow.map(({ startHourMs }) => startHourMs);
  return [DAY, WEEK].some(repeatsEvery) || findPeriod(createdMs, startsMs) !== undefined;
}

/** The sign that the job is only short of slots. One that has used far more than usual may be the cause instead. */
function describeShortage(job: Job, runs: readonly PastRun[], context: JobContext<unknown>): string | undefined {
  if ((job.slotMs ?? 0) > 2 * (medianOf(runs, (run) => run.slotMs) ?? Infinity)) return undefined;
  const waited = countWaits(context.poolWaits(), QUEUE.waitMs);
  if (waited >= QUEUE.jobs)
    return `It may only be short of slots: ${plural(waited, "job")} lately queued in its ${job.reservation ? "reservation" : "project"}.`;
  return insightsOf(job, "slot-contention").length > 0 ? "BigQuery reports that it is short of slots." : undefined;
}

/** Where the time is going, as far as the plan of a running job shows. */
function describeProgress({ stages = [], createdMs, startedMs = createdMs }: Job, nowMs: number) {
  const stage = largest(
    stages.filter(({ status }) => status === "RUNNING"),
    ({ startMs = nowMs }) => nowMs - startMs + 1,
  );
  const { startMs, parallelInputs, completedInputs } = stage ?? {};
  const done =
    parallelInputs &&
    completedInputs !== undefined &&
    `, with ${formatCount(completedInputs)} of ${plural(parallelInputs, "unit")} of work done`;
  const explanation = sentences(
    startedMs - createdMs >= MINUTE && `It was queued for ${formatDuration(startedMs - createdMs)}.`,
    stage && `${stage.name} is running${startMs ? ` for ${formatDuration(nowMs - startMs)}` : ""}${done || ""}.`,
  );
  return { stage: stage?.name, explanation: explanation || undefined };
}

export const hungJob = jobRule({
  id: "hung-job",
  summary: "A pipeline's job is still running, far past its usual time.",
  needs: [["start_time"], ["end_time"]],
  judgesOpenJobs: true,
  options: z.object({
    minRatio: z.number().gt(1).default(4).describe("How many times the workload's median time the job must have run."),
    minExtraMinutes: threshold(30, "How far past the median it must be."),
    maxExtraMinutes: threshold(120, "This far past the median is enough, whatever the ratio."),
  }),
  judge(job, context) {
    const { nowMs, options, workload, history } = context;
    if (job.state !== "RUNNING") return cannotTell("the job is not running");
    const elapsedMs = nowMs - (job.startedMs ?? job.createdMs);
    if (elapsedMs < options.minExtraMinutes * MINUTE || workload.kind !== "pipeline" || history?.latest.development)
      return CLEAN;
    const runs = context.earlierRuns(RECENT_RUNS).filter((run) => !run.failed && timeOf(run) !== undefined);
    const times = runs.flatMap((run) => timeOf(run) ?? []);
    if (times.length < MIN_RUNS) return cannotTell("too few earlier runs");
    const usualMs = median(times);
    // By the ratio alone, a job of 90 minutes would reach BigQuery's six-hour limit first.
    const extraMs = Math.min((options.minRatio - 1) * usualMs, options.maxExtraMinutes * MINUTE);
    const isLate = elapsedMs >= usualMs + Math.max(extraMs, options.minExtraMinutes * MINUTE);
    if (!isLate || isUsualSlowRun(job, elapsedMs, runs)) return CLEAN;
    const shortage = describeShortage(job, runs, context);
    return found({
      headline: `has been running for ${formatDuration(elapsedMs)}, and usually takes ${formatDuration(usualMs)}`,
      summary: sentences(
        `That is ${formatRatio(elapsedMs / Math.max(usualMs, 1))} the median of ${plural(times.length, "earlier run")}.`,
        job.slotMs && `It has used ${formatSlotTime(job.slotMs)} so far.`,
        shortage,
      ),
      ...describeProgress(job, nowMs),
      evidence: {
        measures: measures({ elapsed: [elapsedMs, "ms"], median: [usualMs, "ms"], slotTime: [job.slotMs, "slot-ms"] }),
        sharedCauses: [lateTogether(job)],
      },
      cost: { delayMs: elapsedMs - usualMs, once: true },
      fixes: shortage ? [FIND_HOLDERS] : [cancelJob(job), setJobTimeout(usualMs)],
    });
  },
});
