// The spike detector: says whether the latest value is far above the earlier ones, and whether values like it are normal.
import { DAILY, MONTHLY, type Period, WEEKLY, turnOfMonth } from "../base/calendar.js";
import { median } from "../base/statistics.js";
import { DAY, HOUR, floorTo } from "../base/units.js";

export interface Sample {
  /** In local time, so that a pattern follows the wall clock. A day's total is dated at its start. */
  readonly atMs: number;
  readonly value: number;
}

export interface SpikeOptions {
  /** The least value that is a spike, given the median. */
  threshold(usual: number): number;
  /** How many times a heavy value a spike must be. An earlier value within this ratio is like it. */
  readonly minRatioOverHeavy: number;
  /** A level that this share of the samples reached is normal, even if they came all together. By default, a half. */
  readonly familiarShare?: number;
  /** The rise has lasted, so it is no chance. It need only be above the levels that have often lasted. */
  readonly hasLasted?: boolean;
}

export interface Spike {
  /** The median of the earlier values. */
  readonly usual: number;
  /** The least value that is neither ordinary nor heavy. */
  readonly least: number;
  /** Set when values like it are normal: they come on this period of the calendar, or often. */
  readonly recurs?: Period["name"] | "often";
}

/** A `minRatioOverHeavy` for single runs: an earlier run that cost half as much was like this one. */
export const ALIKE_RATIO = 2;

/** A level is normal once it has come this many separate times. */
const COMMON_TIMES = 4;
/** Those times must also make this share of the samples, since among many samples some are always extreme. */
const COMMON_SHARE = 0.1;

/** How many separate times the values reached a level. Between two, they must have fallen half of the way back to `usual`. */
function countTimes(values: readonly number[], level: number, usual: number): number {
  let [times, isHigh] = [0, false];
  for (const value of values) {
    if (value >= level && !isHigh) times++;
    isHigh = value >= level || (isHigh && value > Math.sqrt(level * usual));
  }
  return times;
}

/** The highest level that a series often reaches. A streak counts as one time. */
function commonLevelOf(values: readonly number[], familiarShare = 0.5): number {
  const usual = median(values);
  const isCommon = (level: number, place: number) => {
    const share = (place + 1) / values.length;
    return share >= familiarShare || (share >= COMMON_SHARE && countTimes(values, level, usual) >= COMMON_TIMES);
  };
  return values.toSorted((a, b) => b - a).find(isCommon) ?? 0;
}

/** Lowers each value to the higher of its neighbours, so that only levels which lasted are left. */
const withoutSinglePeaks = (values: readonly number[]) =>
  values.map((value, i) => Math.min(value, Math.max(values[i - 1] ?? 0, values[i + 1] ?? 0)));

/** Tukey's outer fence lies this many times as far beyond the upper quartile as that lies from the median. */
const FENCE_DISTANCE = 6;
/** However noisy a series is, a value at this many times its common level was a spike. */
const MAX_FENCE_RATIO = 4;

/** The highest ordinary value. Earlier spikes are left out, so they cannot hide the next one. */
export function heavyValueOf(values: readonly number[], familiarShare?: number): number {
  const common = commonLevelOf(values, familiarShare);
  const fence = common * Math.min(MAX_FENCE_RATIO, (common / median(values) || 1) ** FENCE_DISTANCE);
  return Math.max(common, ...values.filter((value) => value <= fence));
}

/** Covers a run whose start is known only to the hour, and a scheduler that ignores summer time. */
const CLOCK_SLACK_MS = 2 * HOUR;
/** Samples are missing on some days, and a weekly rebuild may skip a week. */
const MIN_SHARE_OF_PERIODS = 1 / 3;

/** Whether values like the latest came at the same point of earlier periods. */
function repeatsEvery(
  period: Period,
  earlier: readonly Sample[],
  latestMs: number,
  isAlike: (one: Sample) => boolean,
): boolean {
  const today = Math.floor(latestMs / DAY);
  const atSameTime = earlier.flatMap((sample) => {
    const daysAgo = Math.round((latestMs - sample.atMs) / DAY);
    return Math.abs(latestMs - daysAgo * DAY - sample.atMs) <= CLOCK_SLACK_MS ? { day: today - daysAgo, sample } : [];
  });
  const matches: boolean[] = [];
  const firstDay = (atSameTime[0]?.day ?? today) - period.slackDays;
  for (let then = period.dayBefore(today); then >= firstDay; then = period.dayBefore(then)) {
    const near = atSameTime.filter(({ day }) => Math.abs(day - then) <= period.slackDays);
    if (near.length > 0) matches.push(near.some(({ sample }) => isAlike(sample)));
  }
  // One match may be chance, but it has to do while the history holds only one earlier week, or one turn of the month.
  const isShort = period.dayBefore(period.dayBefore(today)) * DAY < floorTo(earlier[0]?.atMs ?? 0, DAY);
  const least = isShort && (period === WEEKLY || (period === MONTHLY && turnOfMonth(today))) ? 1 : 2;
  // High values that are no likelier at this point than at any other are a streak, not a pattern.
  const share = Math.max(MIN_SHARE_OF_PERIODS, (2 * earlier.filter(isAlike).length) / earlier.length);
  return matches.filter(Boolean).length >= Math.max(least, share * matches.length);
}

/** `earlier` is oldest first. Undefined when the latest value is under the threshold. */
export function findSpike(earlier: readonly Sample[], latest: Sample, options: SpikeOptions): Spike | undefined {
  const values = earlier.map(({ value }) => value);
  const usual = median(values);
  const threshold = options.threshold(usual);
  if (!(latest.value >= threshold)) return undefined;
  const heavy = options.hasLasted
    ? commonLevelOf(withoutSinglePeaks(values), options.familiarShare)
    : heavyValueOf(values, options.familiarShare);
  const least = Math.max(threshold, options.minRatioOverHeavy * heavy);
  const isAlike = ({ value }: Sample) => options.minRatioOverHeavy * value > latest.value;
  const period = [DAILY, WEEKLY, MONTHLY].find((one) => repeatsEvery(one, earlier, latest.atMs, isAlike));
  return { usual, least, recurs: period?.name ?? (latest.value < least ? "often" : undefined) };
}
