// Adds up the hour summaries of statements that turned out to be one.
import { groupBy } from "../../base/collections.js";
import { sum } from "../../base/statistics.js";
import { endOf } from "../../job/job.js";
import { addFailures } from "../history/outcomes.js";
import { SAMPLE_SIZE, byEnd, lowestRanked } from "../history/run.js";
import { sumTotals } from "../history/totals.js";
import { addWaits } from "../history/waits.js";
import { type HourSummary, worstOf } from "../hour-summary.js";
import { mergeShares } from "../shares.js";

const lowest = <T>(items: readonly T[], idOf: (item: T) => string) => lowestRanked(items, 1, idOf)[0];

/** Gives what `summarise` would have, had it known. The summaries must be of one hour, and share no job. */
function mergeHours(hours: readonly [HourSummary, ...HourSummary[]]): HourSummary {
  if (hours.length === 1) return hours[0];
  const sampled = hours.flatMap((hour) => hour.sample.map((run) => ({ run, hour })));
  const sample = lowestRanked(sampled, SAMPLE_SIZE, ({ run }) => run.jobId);
  const typical = lowest(
    hours.flatMap((hour) => hour.typical ?? []),
    ({ id }) => id,
  );
  const failures = hours.flatMap((hour) => hour.failures ?? []);
  const evidence = new Set([...worstOf(hours.flatMap((hour) => hour.evidence)), ...(typical ? [typical] : [])]);
  return {
    ...(sample[0]?.hour ?? hours[0]),
    firstEndMs: hours.reduce((ms, hour) => Math.min(ms, hour.firstEndMs), Infinity),
    lastEndMs: hours.reduce((ms, hour) => Math.max(ms, hour.lastEndMs), 0),
    totals: sumTotals(hours.map(({ totals }) => totals)),
    shares: mergeShares(hours.flatMap((hour) => hour.shares)),
    waits: hours.map(({ waits }) => waits).reduce(addWaits),
    succeededMs: hours.reduce((ms, hour) => Math.max(ms, hour.succeededMs ?? 0), 0) || undefined,
    failures:
      failures.length > 0
        ? lowestRanked(failures, failures.length, ({ jobId }) => jobId).reduceRight(addFailures)
        : undefined,
    runs: sum(hours.map(({ runs }) => runs)),
    sample: sample.map(({ run }) => run).sort(byEnd),
    typical,
    evidence: [...evidence].sort((a, b) => endOf(a) - endOf(b) || (a.id < b.id ? -1 : 1)),
  };
}

/** Merges the summaries that now have the same statement and hour. */
export const mergeSameHours = (summaries: readonly HourSummary[]): HourSummary[] =>
  Array.from(groupBy(summaries, ({ identity, hourMs }) => `${identity.fingerprint} ${hourMs}`).values(), mergeHours);
