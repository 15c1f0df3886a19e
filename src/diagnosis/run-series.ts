// Turns a workload's runs into the series that the detector reads.
import type { Calendar } from "../base/calendar.js";
import { mapDefined } from "../base/collections.js";
import { median } from "../base/statistics.js";
import { HOUR, MINUTE } from "../base/units.js";
import { excessOver, fitBaseline } from "../detection/step/baseline.js";
import type { Point } from "../detection/step/series.js";
import type { PastRun } from "../workloads/history/past-runs.js";
import type { Figure } from "../workloads/history/run.js";

export interface RunPoint extends Point {
  readonly run: PastRun;
}

/** The runs that have the figure, oldest first. */
export function seriesOf(runs: readonly PastRun[], figure: Figure, calendar: Calendar): RunPoint[] {
  const points: RunPoint[] = [];
  for (const run of runs) {
    const value = run[figure];
    // The time of a failed run is mostly that of a limit, and the failure has its own finding.
    if (!value || (run.failed && figure === "durationMs")) continue;
    points.push({
      run,
      atMs: run.endMs,
      day: calendar.dayOf(run.endMs),
      // A schedule fixes the start, while the end moves with the cost.
      startHour: Math.floor(calendar.localMs(run.startHourMs) / HOUR),
      logValue: Math.log(value),
      logSize: figure !== "onDemandBytes" && run.bytesProcessed ? Math.log(run.bytesProcessed) : undefined,
      isLowerBound: run.failed === true,
    });
  }
  return points;
}

export const runsOf = (points: readonly RunPoint[]): PastRun[] => points.map(({ run }) => run);

export const valueOf = (point: Point): number => Math.exp(point.logValue);

/** An older run's end is rounded down to the minute, so a stored onset can be up to this much later than its run. */
export const ROUNDING_MS = MINUTE;

export const pointsSince = (points: readonly RunPoint[], onsetMs: number): RunPoint[] =>
  points.filter(({ atMs }) => atMs >= onsetMs - ROUNDING_MS);

/** How much higher a figure is in the later runs than it used to be in such runs, as a logarithm. NaN if not known. */
export function shiftOf(figure: Figure, before: readonly RunPoint[], after: readonly RunPoint[]): number {
  const pointsOf = (points: readonly RunPoint[]) =>
    mapDefined(points, ({ run: { [figure]: value }, atMs, day, startHour, isLowerBound }): Point | undefined =>
      value && !isLowerBound
        ? { atMs, day, startHour, logValue: Math.log(value), logSize: undefined, isLowerBound }
        : undefined,
    );
  const [was, is] = [pointsOf(before), pointsOf(after)];
  return was.length > 0 && is.length > 0 ? median(excessOver(fitBaseline(was), is)) : NaN;
}

/** The same for the bytes that the runs read. */
export const inputShift = (before: readonly RunPoint[], after: readonly RunPoint[]): number =>
  shiftOf("bytesProcessed", before, after);
