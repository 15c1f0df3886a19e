// Finds jobs that waited for slots, and reports them on their reservation or project.
import { z } from "zod";
import { largest, medianOf, sumOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { MINUTE, SECOND, formatDuration } from "../../base/units.js";
import { measures } from "../../findings/measures.js";
import { shortOfSlots } from "../../findings/shared-cause.js";
import type { Fix } from "../../fixes/fix.js";
import type { Job } from "../../job/job.js";
import { listNames, planOf } from "../../job/plan/index.js";
import { beyondUsualMs } from "../../job/plan/lost-time.js";
import { waitOf } from "../../job/plan/waits.js";
import { countWaits } from "../../workloads/history/waits.js";
import { share, threshold } from "../options.js";
import { type JobContext, cannotTell, found, jobRule } from "../rule.js";
import { flaggedStages, insightsOf, nothingInRun, spanOf, windowOf } from "./helpers.js";

const RESCHEDULE: Fix = {
  title: "Move the heavy jobs, or the urgent ones, to another time",
  detail:
    "Schedules tend to bunch at the top of the hour. Batch priority only delays a job's start: once it runs, it " +
    "takes slots like any other.",
};

const RESIZE: Fix = {
  title: "Raise the reservation's maximum, or split it",
  detail:
    "A higher maximum helps only if the reservation reaches it, which `slotwatch capacity` shows. A reservation of " +
    "their own shields urgent jobs. First look at who held the slots: one wasteful query is cheaper to fix.",
};

const RESERVE: Fix = {
  title: "Give the urgent jobs a project or a reservation of their own",
  detail: "The on-demand jobs of a project share one pool of slots, whose size is not guaranteed.",
};

/** BigQuery runs only a few of these on one table at a time, and queues the rest whatever slots are free. */
const MUTATIONS = new Set<Job["statementType"]>(["UPDATE", "DELETE", "MERGE"]);

/** A wait of this many times a job's usual time is an outage to its caller, however short it is. */
const MIN_WAIT_RATIO = 5;

/** The job's usual time, if it waited far longer than that while many others waited too. */
function usualIfFarQuicker(
  job: Job,
  queuedMs: number,
  ranMs: number,
  context: JobContext<{ minShortQueueSeconds: number; minShortQueueJobs: number }>,
) {
  const { minShortQueueSeconds, minShortQueueJobs } = context.options;
  if (
    job.priority === "BATCH" ||
    countWaits(context.poolWaits(), minShortQueueSeconds * SECOND) < Math.max(1, minShortQueueJobs)
  )
    return undefined;
  const usualMs = medianOf(context.earlierRuns(30), (run) => run.elapsedMs) ?? ranMs;
  return queuedMs >= MIN_WAIT_RATIO * usualMs ? usualMs : undefined;
}

export const slotContention = jobRule({
  id: "slot-contention",
  summary: "Jobs wait for slots that others hold.",
  pastTense: "was short of slots",
  needs: [["start_time", "query_info", "job_stages"]],
  pooled: true,
  judgesOpenJobs: true,
  options: z.object({
    minQueueMinutes: threshold(2, "The shortest time in the queue that counts."),
    minBatchQueueMinutes: threshold(30, "The same for a job with batch priority, which agreed to wait."),
    minShortQueueSeconds: threshold(
      20,
      "The shortest time in the queue that counts for a job that is usually far quicker.",
    ),
    minShortQueueJobs: threshold(10, "How many jobs of the reservation must wait that long in an hour."),
    minWaitMinutes: threshold(1, "With no insight: the least waiting for slots on the critical path."),
    minWaitShare: share(0.5, "With no insight: the least share of the running time spent in that waiting."),
  }),
  judge(job, context) {
    const { options, nowMs, workload } = context;
    const pending = job.state === "PENDING";
    const startedMs = pending ? nowMs : (job.startedMs ?? job.createdMs);
    const queuedMs = startedMs - job.createdMs;
    const ranMs = (job.state === "DONE" ? (job.endedMs ?? startedMs) : nowMs) - startedMs;
    const queueLimit = job.priority === "BATCH" ? options.minBatchQueueMinutes : options.minQueueMinutes;
    const usualMs =
      queuedMs >= options.minShortQueueSeconds * SECOND ? usualIfFarQuicker(job, queuedMs, ranMs, context) : undefined;
    const queued = usualMs !== undefined || (queuedMs > 0 && queuedMs >= queueLimit * MINUTE);
    const insights = insightsOf(job, "slot-contention");
    const reported = insights.length > 0;
    const waitLimitMs = Math.max(1, options.minWaitMinutes * MINUTE, options.minWaitShare * ranMs);
    const mayHaveWaited = job.stages && sumOf(job.stages, (stage) => stage.waitMsAvg) >= waitLimitMs;
    const path = reported || mayHaveWaited ? (planOf(job)?.criticalPath ?? []) : [];
    const waitedMs = Math.min(sumOf(path, waitOf), ranMs);
    const starved = reported || waitedMs >= waitLimitMs;
    if (!queued && !starved) {
      if (job.state !== "DONE") return cannotTell("the job has not finished");
      return job.startedMs === undefined && !job.stages ? cannotTell("the job has no start time") : nothingInRun(job);
    }

    const flagged = flaggedStages(job, insights);
    const stage = largest(flagged, (stage) => stage.waitMsAvg) ?? (waitedMs ? largest(path, waitOf)?.stage : undefined);
    const slowedMs = starved ? Math.max(waitedMs, (reported && beyondUsualMs(job)) || 0) : 0;
    // The finding is the pool's, so its title does not say whose job this was.
    const who = listNames([workload.name]);
    const [fromMs, toMs] = spanOf(job, flagged, nowMs);
    return found({
      headline: "is short of slots",
      summary: sentences(
        queued && `${who} ${pending ? "has been queued" : "was queued"} for ${formatDuration(queuedMs)}.`,
        usualMs !== undefined && `It usually takes ${formatDuration(usualMs)}.`,
        starved &&
          waitedMs &&
          `${queued ? "It then" : who} waited for slots for ${formatDuration(waitedMs)} of the ${formatDuration(ranMs)} that it ran.`,
        slowedMs > waitedMs && `The run took ${formatDuration(slowedMs)} longer than its work accounts for.`,
        reported && "BigQuery reports slot contention.",
      ),
      explanation:
        queued && !starved && MUTATIONS.has(job.statementType)
          ? "An UPDATE, DELETE or MERGE also queues behind others on the same table: rule that out first."
          : undefined,
      stage: starved ? stage?.name : undefined,
      evidence: {
        measures: measures({
          queued: [pending || job.startedMs !== undefined ? queuedMs : undefined, "ms"],
          waited: [waitedMs || undefined, "ms"],
          ran: [pending ? undefined : ranMs, "ms"],
        }),
        sharedCauses: [shortOfSlots(job)],
        window: windowOf(job, "slots", queued ? job.createdMs : fromMs, starved ? toMs : startedMs),
      },
      urgent: usualMs !== undefined,
      cost: { delayMs: (queued ? queuedMs : 0) + slowedMs || undefined },
      fixes: [RESCHEDULE, job.reservation === null ? RESERVE : RESIZE],
    });
  },
});
