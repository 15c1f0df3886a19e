// Searches for the cheapest settings that keep to the deadlines and to a limit on the slowdown, with few simulations.
import { largest } from "../base/statistics.js";
import type { Forecaster, Trial } from "./forecast.js";
import type { Member } from "./pool.js";
import type { Run } from "./replay.js";
import type { Forecast } from "./result.js";
import { STEP_SLOTS, type Setting, allowsBaseline, maxSlotsOf, toStep } from "./setting.js";

type Plan = "none" | "1y";

export interface Bounds {
  readonly maxSlowdown: number;
  readonly minBaseline: number;
  readonly missesDeadline: (run: Run) => boolean;
  readonly onProgress?: (settingsTried: number) => void;
}

/** Above 1,000 slots, the sizes that are tried are this far apart. */
const SIZE_RATIO = 1.05;

/** A run that is this many times past the limit is not worth finishing. */
const HOPELESS = 2;

/** As shares of today's cost: what a change must save, and what is not worth slower jobs. */
export const MIN_SAVING = 0.01;
const SAME_COST = 0.005;

/** A baseline pays when it is busy for about this share of the time. The search starts there. */
const BUSY_SHARE: Readonly<Record<Plan, number>> = { none: 0.95, "1y": 0.8 };

const worstSlowdownOf = ({ slowdown, othersSlowdown = 0 }: Forecast) => Math.max(slowdown, othersSlowdown);

/** The lowest index from `low` to `high` that passes, or else `high + 1`. It takes fewer tests the nearer `guess` is. */
export function findLowest(low: number, high: number, guess: number, passes: (index: number) => boolean): number {
  let [failing, passing] = [low - 1, high + 1];
  for (let [at, step] = [guess, 1]; passing - failing > 1; step *= 2) {
    at = Math.max(failing + 1, Math.min(passing - 1, at));
    if (passes(at)) passing = at;
    else failing = at;
    at = passing > high ? failing + step : failing < low ? passing - step : (failing + passing) >> 1;
  }
  return passing;
}

/** Walks downhill from `start`, with steps that grow while they gain and then shrink. */
export function descend(low: number, high: number, start: number, scoreOf: (index: number) => number): void {
  for (let [at, step] = [start, 1]; step >= 1;) {
    const near = [Math.min(high, at + step), Math.max(low, at - step)];
    const better = near.find((index) => scoreOf(index) < scoreOf(at));
    [at, step] = better === undefined ? [at, step >> 1] : [better, 2 * step];
  }
}

/** The mean slots that it used in each covered minute, lowest first. */
function sortedUseOf({ used, supply }: Member): Float32Array {
  const minutes = [...supply.covered.keys()].filter((minute) => supply.covered[minute]);
  const meanOf = (minute: number) => used.subarray(60 * minute, 60 * minute + 60).reduce((a, b) => a + b, 0) / 60;
  return Float32Array.from(minutes, meanOf).sort();
}

/** From none to twice what it has or has used, with today's among them. */
function sizesOf({ used, supply }: Member, today: Setting): number[] {
  const peak = used.reduce((most, slots) => Math.max(most, slots), today.max);
  const top = Math.min(maxSlotsOf(supply.edition), Math.max(STEP_SLOTS, toStep(2 * peak)));
  const sizes = [top, ...[today.baseline, today.max].filter((slots) => slots <= top && slots === toStep(slots))];
  for (let slots = 0; slots < top; slots = Math.max(slots + STEP_SLOTS, toStep(slots * SIZE_RATIO))) sizes.push(slots);
  return [...new Set(sizes)].sort((a, b) => a - b);
}

export interface Search {
  readonly tried: readonly Forecast[];
  /** By plan. Undefined when no setting is within the limit. */
  readonly best: Readonly<Record<Plan, Forecast | undefined>>;
  /** Those within the limit on the slowdown that would miss a deadline. */
  readonly late: readonly Forecast[];
}

/**
 * A lower ceiling costs less and is slower. So for each baseline it finds the lowest ceiling within the limit, and it
 * moves the baseline while that gains.
 */
export function search(member: Member, forecaster: Forecaster, bounds: Bounds): Search {
  const { maxSlowdown, minBaseline, missesDeadline, onProgress } = bounds;
  const { current, coveredSlots } = forecaster;
  const sizes = sizesOf(member, current);
  const last = sizes.length - 1;
  const indexOf = (slots: number) => sizes.findIndex((size, index) => size >= slots || index === last);
  const isFastEnough = (forecast: Forecast) => worstSlowdownOf(forecast) <= maxSlowdown;
  const late = new Set<Forecast>();
  const isAllowed = (forecast: Forecast) => isFastEnough(forecast) && !late.has(forecast);

  const trials = new Map<string, Omit<Trial, "run"> | undefined>();
  function attempt(baseline: number, max: number, asked: boolean) {
    // With no room to autoscale, a change of mode would do nothing.
    const fluid = max === baseline ? current.fluid : asked;
    const key = [baseline, max, fluid].join();
    if (!trials.has(key)) {
      const trial = forecaster.attempt({ baseline, max, fluid }, HOPELESS * Math.max(1, maxSlowdown));
      if (trial && isFastEnough(trial.none) && missesDeadline(trial.run)) late.add(trial.none).add(trial["1y"]);
      trials.set(key, trial && { none: trial.none, "1y": trial["1y"] });
      onProgress?.(trials.size);
    }
    return trials.get(key);
  }
  const triedWith = (plan: Plan) => [...trials.values()].flatMap((trial) => trial?.[plan] ?? []);
  const leastUsdWith = (plan: Plan) =>
    Math.min(...[current, ...triedWith(plan)].filter(isAllowed).map(({ usd }) => usd));

  const ceilings = new Map<string, number>();
  let guess = indexOf(
    Math.min(
      current.max,
      member.wanted.reduce((most, slots) => Math.max(most, slots), 0),
    ),
  );

  /** The cost of a baseline at its lowest ceiling. One that is too slow at any ceiling scores worse, by how slow it is. */
  function scoreOf(index: number, fluid: boolean, plan: Plan): number {
    const baseline = sizes[index] ?? 0;
    const trialAt = (ceiling: number) => attempt(baseline, sizes[ceiling] ?? 0, fluid);
    let ceiling = ceilings.get(`${index} ${fluid}`);
    if (ceiling === undefined) {
      if (forecaster.floorUsd(baseline, plan) > leastUsdWith(plan)) return Infinity;
      ceiling = findLowest(Math.max(1, index), last, guess, (at) => {
        const trial = trialAt(at);
        return trial !== undefined && isAllowed(trial.none);
      });
      ceilings.set(`${index} ${fluid}`, ceiling);
      if (ceiling <= last) guess = ceiling;
    }
    const forecast = trialAt(Math.min(last, ceiling))?.[plan];
    if (!forecast) return Infinity;
    return ceiling <= last ? forecast.usd : Number.MAX_SAFE_INTEGER * worstSlowdownOf(forecast);
  }

  const use = sortedUseOf(member);
  const [low, high] = allowsBaseline(member.supply.edition) ? [indexOf(minBaseline), last] : [0, 0];
  for (const fluid of current.fluid ? [true] : [true, false]) {
    for (const plan of ["none", "1y"] as const) {
      const busy = toStep(use[Math.floor((1 - BUSY_SHARE[plan]) * use.length)] ?? 0);
      const seeds = [Math.max(busy, coveredSlots), ...(fluid === current.fluid ? [current.baseline] : [])];
      const starts = seeds.map((slots) => Math.max(low, Math.min(high, indexOf(slots))));
      const score = (index: number) => scoreOf(index, fluid, plan);
      descend(low, high, largest(starts, (index) => -score(index)) ?? low, score);
    }
  }

  const cheapestWith = (plan: Plan) => largest(triedWith(plan).filter(isAllowed), ({ usd }) => -usd);

  /** A baseline has no lag. So a larger one can bring the next lower ceiling within the limit, though each step to it costs more. */
  function tryLowerCeiling({ baseline, max, fluid }: Setting, plan: Plan): void {
    const [from, ceiling] = [indexOf(baseline) + 1, indexOf(max) - 1];
    findLowest(from, Math.min(high, ceiling), from, (index) => {
      const [slots = 0, leastUsd] = [sizes[index], leastUsdWith(plan)];
      const forecast =
        forecaster.floorUsd(slots, plan) < leastUsd && attempt(slots, sizes[ceiling] ?? 0, fluid)?.[plan];
      return !forecast || forecast.usd > leastUsd || isAllowed(forecast);
    });
  }

  function bestWith(plan: Plan): Forecast | undefined {
    const found = cheapestWith(plan);
    if (found) tryLowerCeiling(found, plan);
    const [cheapest, leastUsd] = [cheapestWith(plan), leastUsdWith(plan)];
    if (isAllowed(current) && current.usd - leastUsd <= MIN_SAVING * current.usd) return current;
    // With fluid scaling a lower ceiling may save next to nothing, and it leaves less room for a busier day.
    if (cheapest && cheapest.max < current.max)
      attempt(cheapest.baseline, sizes[indexOf(current.max)] ?? 0, cheapest.fluid);
    const alike = triedWith(plan).filter((one) => isAllowed(one) && one.usd <= leastUsd + SAME_COST * current.usd);
    const fastest = largest(alike, (one) => -worstSlowdownOf(one));
    const keepsCeiling = ({ baseline, max, fluid }: Setting) =>
      max === current.max && baseline === fastest?.baseline && fluid === fastest.fluid;
    return alike.find(keepsCeiling) ?? fastest;
  }
  const best = { none: bestWith("none"), "1y": bestWith("1y") };
  return {
    best,
    late: [...late],
    tried: [...triedWith("none"), ...triedWith("1y").filter(({ plan }) => plan === "1y")],
  };
}
