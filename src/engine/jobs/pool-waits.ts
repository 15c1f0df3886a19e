// Counts the jobs that waited in a reservation or an on-demand project, over all its workloads, for a pooled finding.
import { MINUTE, SECOND, WEEK, formatDuration, plural } from "../../base/units.js";
import type { Evidence, Finding } from "../../findings/finding.js";
import { measures } from "../../findings/measures.js";
import type { HourWaits } from "../../rules/state.js";
import { NO_WAITS, addWaits, countWaits, waitAt } from "../../workloads/history/waits.js";
import type { BatchContext } from "../context.js";
import type { JudgedHour } from "./judge.js";

const MAX_HOURS = 100;

/** Adds the hours in which the problem was found, and drops those over a week older. An hour that was read again is replaced. */
export function addHourWaits(
  context: BatchContext,
  earlier: readonly HourWaits[],
  found: readonly JudgedHour[],
): HourWaits[] {
  // A reservation's projects are read one at a time, so each has its own entry.
  const keyOf = ({ hourMs, project }: HourWaits) => `${hourMs} ${project}`;
  const added = found
    .filter(({ runs }) => runs > 0)
    .map(({ hourMs, example }) => ({ hourMs, project: context.project, waits: context.waitsIn(example, hourMs) }));
  const hours = [...new Map([...earlier, ...added].map((hour) => [keyOf(hour), hour])).values()].sort(
    (a, b) => a.hourMs - b.hourMs,
  );
  return hours
    .filter(({ hourMs, waits }) => waits.length > 0 && hourMs > (hours.at(-1)?.hourMs ?? 0) - WEEK)
    .slice(-MAX_HOURS);
}

function describeWaits({ jobsWaited, medianWait, p90Wait }: Evidence["measures"]): string {
  if (!jobsWaited || !medianWait || !p90Wait) return "";
  const [median, p90] = [medianWait, p90Wait].map(({ value }) => formatDuration(value));
  return `${plural(jobsWaited.value, "job")} waited in the queue: the median for about ${median}, and the 90th percentile for about ${p90}. `;
}

const roundWait = (ms: number) =>
  Math.round(ms / (ms < 2 * MINUTE ? 5 * SECOND : MINUTE)) * (ms < 2 * MINUTE ? 5 * SECOND : MINUTE);

/** Opens the summary with the count of the waits, in place of any earlier count. One wait needs no statistics. */
export function withWaits<R extends Pick<Finding, "summary" | "evidence">>(report: R, hours: readonly HourWaits[]): R {
  const waits = hours.map((hour) => hour.waits).reduce(addWaits, NO_WAITS);
  if (countWaits(waits) < 2) return report;
  const { summary, evidence } = report;
  const all = {
    ...evidence.measures,
    ...measures({
      jobsWaited: [countWaits(waits), "count"],
      medianWait: [roundWait(waitAt(waits, 0.5)), "ms"],
      p90Wait: [roundWait(waitAt(waits, 0.9)), "ms"],
    }),
  };
  return {
    ...report,
    summary: describeWaits(all) + summary.slice(describeWaits(evidence.measures).length),
    evidence: { ...evidence, measures: all },
  };
}
