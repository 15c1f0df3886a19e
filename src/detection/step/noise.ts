// The model of a series' noise: how likely the next value is, given the days before it. docs/detection.md explains it.
import { flatten } from "../../base/collections.js";
import { median, sum } from "../../base/statistics.js";

/** The values of one day, as logarithms of their ratio to the baseline. */
export type Day = readonly number[];

/** The next day is like any earlier one, stays as high as yesterday, or is unlike all that came before. */
export interface Noise {
  readonly days: readonly Day[];
  /** The median of each. */
  readonly levels: readonly number[];
  /** How far a value lies from an earlier one that it is like. */
  readonly width: number;
  /** A day whose median reaches this is high. */
  readonly high: number;
  /** The chance that a high day is the cause of another. */
  readonly streak: number;
}

/** Published series of identical runs have spreads of 0.05 to 0.35, so a short history starts from a wide one. */
export const PRIOR_SPREAD = 0.25;
/** How alike the runs of one day are, from 0 to 1. */
const CORRELATION = 0.5;
/** However steady a history is, values within a tenth of each other are alike. */
const MIN_WIDTH = 0.1;
/** The width as a share of the median distance from the baseline. The days' own scatter supplies the rest. */
const WIDTH_SHARE = 0.7;
/** `PRIOR_SPREAD` weighs as much as this many values. */
const PRIOR_WEIGHT = 0.25;
/** Something new weighs as much as this many earlier days. */
const NEW_WEIGHT = 0.7;
/** The mean distance of a new value from the baseline. Published series have single outliers past 10x. */
const NEW_DISTANCE = 0.3;
/** Before any high day was seen, a streak has this chance, which weighs as much as `PRIOR_STREAK_DAYS` high days. */
const PRIOR_STREAK = 0.05;
const PRIOR_STREAK_DAYS = 2;
/** The days of a streak are less alike than ordinary days. */
const STREAK_WIDTH = 0.35;
/** High days are a second level when they lie this many widths above the baseline, and within fewer of each other. */
const LEVEL_WIDTHS = { above: 7, within: 4 };
/** The chance that a series stays on a second level that it has often had, even if never for two days. */
const STAY_ON_LEVEL = 0.35;
/** A value far from the baseline repeats less exactly than one near it. */
const WIDENING = 0.05;

/** Student's t with three degrees of freedom: a bell with heavy tails. */
const bell = (distance: number, width: number) => 0.3676 / width / (1 + (distance / width) ** 2 / 3) ** 2;

function densityNear(day: Day, value: number, width: number): number {
  let total = 0;
  // This is the detector's innermost loop, and `for...of` would allocate each number.
  for (let i = 0; i < day.length; i++) {
    const earlier = day[i] as number;
    total += bell(value - earlier, width + WIDENING * Math.abs(earlier));
  }
  return total / day.length;
}

const densityOfNew = (value: number) => Math.exp(-Math.abs(value) / NEW_DISTANCE) / (2 * NEW_DISTANCE);

/** Adds up one score for each run. The runs of a day are not independent, so together they count as two at most. */
export const sumOverRuns = (scores: readonly (readonly number[])[]): number =>
  sum(scores.map((day) => sum(day) / (1 + (day.length - 1) * CORRELATION)));

export function fitNoise(days: readonly Day[], high: number): Noise {
  const values = flatten(days);
  // The median distance ignores a second level, which the days themselves describe.
  const typical = median(values.map(Math.abs));
  const width =
    WIDTH_SHARE * Math.sqrt((values.length * typical ** 2 + PRIOR_WEIGHT * PRIOR_SPREAD ** 2) / values.length);
  const levels = days.map(median);
  const isHigh = levels.map((level) => level >= high);
  const afterHigh = isHigh.filter((_, i) => i > 0 && isHigh[i - 1]);
  const base = sum(isHigh.map(Number)) / days.length;
  const streak =
    (Math.max(0, sum(afterHigh.map(Number)) - base * afterHigh.length) + PRIOR_STREAK * PRIOR_STREAK_DAYS) /
    ((1 - base) * afterHigh.length + PRIOR_STREAK_DAYS);
  return { days, levels, width: Math.max(MIN_WIDTH, width), high, streak };
}

/** The baseline's days on the same second level as `level`, and the chance of staying on it. One day is only an outlier. */
function secondLevelAt({ days, levels, width, high }: Noise, level: number): { values: Day; stay: number } | undefined {
  const least = Math.max(high, LEVEL_WIDTHS.above * width);
  const same = days.filter((_, i) => {
    const own = levels[i] ?? NaN;
    return own >= least && Math.abs(own - level) <= LEVEL_WIDTHS.within * width;
  });
  return same.length > 1 ? { values: flatten(same), stay: STAY_ON_LEVEL * (1 - 1 / same.length) } : undefined;
}

const mix = (usual: number, chance: number, other: number) => (1 - chance) * usual + chance * other;

/**
 * The logarithm of the chance that these days come next. Each day joins the history for those after it, so a value is
 * less surprising each time that it returns.
 */
export function logLikelihood(noise: Noise, next: readonly Day[]): number {
  const { width, high, streak } = noise;
  const history = [...noise.days];
  const scores: number[][] = [];
  for (const day of next) {
    const yesterday = history.at(-1) ?? [];
    const level = median(yesterday);
    const second = level >= high ? secondLevelAt(noise, level) : undefined;
    const scoresOfDay: number[] = [];
    for (const value of day) {
      let alike = NEW_WEIGHT * densityOfNew(value);
      for (const earlier of history) alike += densityNear(earlier, value, width);
      let density = alike / (history.length + NEW_WEIGHT);
      if (level >= high) density = mix(density, streak, densityNear(yesterday, value, width + STREAK_WIDTH * level));
      if (second) density = mix(density, second.stay, densityNear(second.values, value, width));
      scoresOfDay.push(Math.log(density));
    }
    history.push(day);
    scores.push(scoresOfDay);
  }
  return sumOverRuns(scores);
}

/** How many days a baseline counts for once only its spread is known. */
const FROZEN_DAYS = 21;

/** The same model for a frozen baseline, which keeps the spread of its days and not the days themselves. */
export const densityAround = (spread: number, value: number): number =>
  (FROZEN_DAYS * bell(value, Math.max(MIN_WIDTH, 0.8 * spread)) + NEW_WEIGHT * densityOfNew(value)) /
  (FROZEN_DAYS + NEW_WEIGHT);
