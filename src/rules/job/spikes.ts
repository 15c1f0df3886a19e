// Compares one job with the earlier runs of its workload, for the rules that report a single run.
import { mapDefined } from "../../base/collections.js";
import { median } from "../../base/statistics.js";
import { HOUR } from "../../base/units.js";
import { ALIKE_RATIO, type Sample, type SpikeOptions, findSpike } from "../../detection/spike.js";
import type { SuppressionReason } from "../../findings/suppression.js";
import type { Job } from "../../job/job.js";
import type { Run } from "../../workloads/history/run.js";
import type { JobContext } from "../rule.js";

const MIN_RUNS = 3;

export interface RunComparison {
  /** How many earlier runs there are, and their median. */
  readonly count: number;
  readonly usual: number;
  readonly isSpike: boolean;
  /** Set on a spike that is normal for the workload, such as a Sunday rebuild. */
  readonly suppressedBy?: SuppressionReason;
}

/** `value` is the job's own figure. Undefined when too few earlier runs have one. */
export function compareWithRuns(
  job: Job,
  value: number,
  figureOf: (run: Run) => number | undefined,
  options: SpikeOptions,
  context: JobContext<unknown>,
): RunComparison | undefined {
  const runs = mapDefined(context.earlierRuns(), (run) => {
    const figure = run.failed ? undefined : figureOf(run);
    return figure === undefined ? undefined : { atMs: run.startHourMs, value: figure };
  });
  if (runs.length < MIN_RUNS) return undefined;
  const isSampled = ({ atMs, value }: Sample) =>
    runs.some((run) => Math.abs(run.atMs - atMs) <= HOUR && ALIKE_RATIO * run.value > value);
  const spikes = context.earlierSpikes().filter((spike) => spike.atMs < job.createdMs && !isSampled(spike));
  const local = ({ atMs, value }: Sample) => ({ atMs: context.calendar.localMs(atMs), value });
  const earlier = [...runs, ...spikes].sort((a, b) => a.atMs - b.atMs).map(local);
  const spike = findSpike(earlier, local({ atMs: job.createdMs, value }), options);
  return {
    count: runs.length,
    usual: median(runs.map((run) => run.value)),
    isSpike: spike !== undefined,
    suppressedBy: spike?.recurs && {
      name: "recurring-spike",
      reason:
        spike.recurs === "often" ? "It often has runs like this." : `It has a run like this every ${spike.recurs}.`,
    },
  };
}

/** Whether the run before was costly too. That is a lasting rise, which the regression rules report. */
export const continuesRise = (
  value: number,
  figureOf: (run: Run) => number | undefined,
  context: JobContext<unknown>,
): boolean => context.earlierRuns(1).some((run) => (figureOf(run) ?? 0) >= value / 4);
