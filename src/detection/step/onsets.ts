// Picks the few places where a series may have changed, so that only those need a baseline and a score.
import { median, sum } from "../../base/statistics.js";
import { CALENDAR, excessOver, fitBaseline } from "./baseline.js";
import { type DetectorOptions, type Point, SEARCHED_DAYS, baselinePoints, startOfLastDays } from "./series.js";

/** A climb can be seen after this few points. */
export const MIN_POINTS_BEFORE = 2;
const MAX_ONSETS = 7;
/** A rise is also looked for against these latest days alone, in case the series had fallen before it. */
const RECENT_DAYS = 14;

interface Mean {
  total: number;
  count: number;
}

function addToMean(mean: Mean, value: number): void {
  mean.total += value;
  mean.count++;
}

const meanOf = ({ total, count }: Mean) => (count > 0 ? total / count : Infinity);

/** A quick first test: are the last two days above the oldest points, the recent ones, or the same days of past weeks? */
export function looksHigher(
  days: readonly number[],
  logValues: readonly number[],
  { minRatio }: DetectorOptions,
): boolean {
  const lastDay = days.at(-1) ?? 0;
  const firstDay = days.findLast((day) => day < lastDay) ?? lastDay;
  const start = days.indexOf(firstDay);
  const oldest = { total: 0, count: 0 };
  const recent = { total: 0, count: 0 };
  const sameDays = { total: 0, count: 0 };
  for (let i = 0; i < start; i++) {
    const day = days[i] ?? 0;
    const value = logValues[i] ?? 0;
    if (i < Math.max(MIN_POINTS_BEFORE, 0.75 * start)) addToMean(oldest, value);
    if (day > lastDay - RECENT_DAYS && day <= lastDay - RECENT_DAYS / 2) addToMean(recent, value);
    if ((firstDay - day) % 7 === 0 || (lastDay - day) % 7 === 0) addToMean(sameDays, value);
  }
  const usual = Math.min(meanOf(oldest), meanOf(recent), meanOf(sameDays));
  return sum(logValues.slice(start)) / (logValues.length - start) - usual >= 0.75 * Math.log(minRatio);
}

/** The index from `first` to `last` that best splits the values into a lower and a higher mean, at least `least` apart. */
export function bestSplit(values: readonly number[], first: number, last: number, least: number): number | undefined {
  const total = sum(values);
  let split: number | undefined;
  let best = 0;
  let head = sum(values.slice(0, first));
  for (let at = first; at <= last; head += values[at++] ?? 0) {
    const rest = values.length - at;
    const shift = (total - head) / rest - head / at;
    const strength = shift * Math.sqrt((at * rest) / values.length);
    if (shift >= least && strength > best) {
      split = at;
      best = strength;
    }
  }
  return split;
}

/** Where a rise may have begun: the best splits of the series, the foot of a ramp before one, and known changes near it. */
export function candidateOnsets(
  points: readonly Point[],
  least: number,
  knownChanges: () => readonly number[],
): number[] {
  const last = startOfLastDays(points, 2);
  const first = Math.max(MIN_POINTS_BEFORE, startOfLastDays(points, SEARCHED_DAYS));
  if (first > last) return [];
  const before = baselinePoints(points, last);
  if (before.length < MIN_POINTS_BEFORE) return [];
  const excess = excessOver(fitBaseline(before, CALENDAR), points);
  const notable = 0.6 * least;
  const recent = startOfLastDays(points, RECENT_DAYS);
  const recentSplit = bestSplit(excess.slice(recent), MIN_POINTS_BEFORE, last - recent, notable);
  const splits = [bestSplit(excess, first, last, notable) ?? [], recentSplit ? recent + recentSplit : []].flat();
  const [split] = splits;
  if (split === undefined) return [];
  let foot = split;
  const isRaised = (at: number) => (excess[at] ?? 0) - median(excess.slice(0, at)) > notable;
  while (foot > first && isRaised(foot - 1)) foot--;
  const isNear = (at: number) =>
    Math.abs((points[at]?.day ?? 0) - (points[split]?.day ?? 0)) <= 3 || Math.abs(at - split) <= 1;
  const changes = knownChanges().filter((at) => at >= first && at <= last && isNear(at));
  return [...new Set([...splits, foot, Math.min(split + 1, last), ...changes])].slice(0, MAX_ONSETS);
}
