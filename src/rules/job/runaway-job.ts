// Finds single runs that cost far more than their workload usually does.
import { z } from "zod";
import { medianOf } from "../../base/statistics.js";
import { HOUR, formatDuration, formatRatio, formatSlotTime, plural } from "../../base/units.js";
import { ALIKE_RATIO } from "../../detection/spike.js";
import { cancelJob, setJobTimeout } from "../../fixes/job-control.js";
import type { Run } from "../../workloads/history/run.js";
import { CLEAN, cannotTell, found, jobRule } from "../rule.js";
import { compareWithRuns, continuesRise } from "./spikes.js";

export const runawayJob = jobRule({
  id: "runaway-job",
  summary: "One run, finished or still running, is far beyond what its workload usually costs.",
  pastTense: "had a runaway job",
  needs: [["total_slot_ms"]],
  judgesOpenJobs: true,
  options: z.object({
    minRatio: z.number().gt(1).default(10).describe("How many times the workload's median the run must reach."),
    minExtraSlotHours: z.number().nonnegative().default(25).describe("How far over the median it must be."),
    maxRunningSlotHours: z
      .number()
      .positive()
      .default(500)
      .describe("The limit for a running job whose workload has too few runs for a median."),
  }),
  judge(job, context) {
    const { minRatio, minExtraSlotHours, maxRunningSlotHours } = context.options;
    const { slotMs } = job;
    const running = job.state !== "DONE";
    if (slotMs === undefined) return cannotTell("no slot time");
    if (job.continuous || slotMs < Math.min(minExtraSlotHours, maxRunningSlotHours) * HOUR) return CLEAN;
    const slotMsOf = (run: Run) => run.slotMs;
    if (!running && continuesRise(slotMs, slotMsOf, context)) return CLEAN;

    const threshold = (usual: number) => Math.max(minRatio * usual, usual + minExtraSlotHours * HOUR);
    const earlier = compareWithRuns(job, slotMs, slotMsOf, { threshold, minRatioOverHeavy: ALIKE_RATIO }, context);
    if (!earlier && !running) return cannotTell("too few earlier runs");
    if (!(earlier ? earlier.isSpike : slotMs >= maxRunningSlotHours * HOUR)) return CLEAN;

    const usual = earlier?.usual;
    const elapsedMs = (job.endedMs ?? context.nowMs) - (job.startedMs ?? job.createdMs);
    const used = formatSlotTime(slotMs);
    const against = earlier
      ? `The median of ${plural(earlier.count, "earlier run")} is ${formatSlotTime(earlier.usual)}.`
      : `It has too few earlier runs to compare with, and is past the limit of ${formatSlotTime(maxRunningSlotHours * HOUR)}.`;
    const limit = setJobTimeout(medianOf(context.earlierRuns(), (run) => run.elapsedMs));
    return found({
      headline: running
        ? `has a job that has used ${used} and is still running`
        : `had one run that used ${formatRatio(slotMs / Math.max(usual ?? 0, 1))} its usual slot time`,
      summary: `${used} in ${formatDuration(elapsedMs)}${running ? " so far" : ""}. ${against}`,
      evidence: {
        measures: {
          slotTime: { value: slotMs, unit: "slot-ms" },
          elapsed: { value: elapsedMs, unit: "ms" },
          ...(usual !== undefined && { median: { value: usual, unit: "slot-ms" } }),
        },
      },
      cost: { slotMs: slotMs - (usual ?? 0), once: true },
      spike: slotMs,
      suppressedBy: earlier?.suppressedBy,
      fixes: running
        ? [cancelJob(job), limit]
        : [
            {
              title: "See what was different",
              detail: "Run `slotwatch inspect` on the job: one day's data may hold a hot or duplicated key.",
            },
            limit,
          ],
    });
  },
});
