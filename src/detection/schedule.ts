// The one model of when something runs: how often, how late its next run is, and whether a timer starts it.
import { mean, median, sortInBuffer, sum, sumOf } from "../base/statistics.js";
import { DAY, HOUR, MINUTE, WEEK } from "../base/units.js";
import { findDue } from "./missing.js";

/**
 * How late the next run is, from least to most:
 * - `waiting`: it is not yet due.
 * - `due`: the usual interval has nearly passed.
 * - `missed`: the usual interval has passed.
 * - `overdue`: no regular pause, such as a night or a weekend, accounts for the wait.
 * - `lapsed`: it has missed three runs, and is well past its regular pauses.
 */
const LATENESS = ["waiting", "due", "missed", "overdue", "lapsed"] as const;

export type Lateness = (typeof LATENESS)[number];

export interface Schedule {
  /** The time after a run at which the next one reaches this lateness. */
  msUntil(lateness: Lateness): number;
  latenessAfter(idleMs: number): Lateness;
  /** From exact counts. Undefined until it has run on two days. */
  runsPerWeek(): number | undefined;
  /** Between two times at which it ran. Undefined if it ran too often for the sample to say, and no whole day passed. */
  runsPerDay(fromMs: number, toMs: number): number | undefined;
  /** Whether it has run at times that a timer keeps and a person does not: on this many days, or in three weeks. */
  isTimed(minDays: number): boolean;
  /** Whether it has lately had jobs on seven days in a row. */
  hasRunAllWeek(): boolean;
}

/** What a schedule is worked out from. Each part is read only when it is needed. */
export interface ScheduleInput {
  /** The latest `count` sampled runs, oldest first. */
  runs(count: number): readonly { readonly endMs: number; readonly durationMs?: number }[];
  /** Only their ends. */
  endsMs(count: number): readonly number[];
  /** The exact number of runs on each recent day that had any, oldest first. */
  runsByDay(): readonly { readonly day: number; readonly runs: number }[];
  dayOf(ms: number): number;
}

const RECENT_RUNS = 15;
/** Long enough to hold two weekends. */
const RECENT_MS = 16 * DAY;
/** At most six runs a day are sampled, so this many cover `RECENT_MS`. */
const MAX_RECENT_RUNS = 96;
/** A sample this dense says only that the workload runs at least that often. */
const FULL_SAMPLE_PER_DAY = 5;
/** Anything that has been idle for less than this may be weekly. */
const MIN_STOPPED_MS = 8 * DAY;

function recentGapsMs(input: ScheduleInput): number[] {
  const all = input.endsMs(MAX_RECENT_RUNS);
  const fromMs = (all.at(-1) ?? 0) - RECENT_MS;
  const first = Math.min(
    all.findIndex((ms) => ms >= fromMs),
    all.length - RECENT_RUNS,
  );
  const gapsMs: number[] = [];
  for (let i = Math.max(0, first) + 1; i < all.length; i++) gapsMs.push((all[i] ?? 0) - (all[i - 1] ?? 0));
  return gapsMs;
}

/** For runs that come in bursts, such as a monthly close: the rate from the end of one long pause to that of the last. */
function rateOverPauses(gapsMs: readonly number[]): number {
  const isPause = (gapMs: number) => gapMs > WEEK;
  const rounds = gapsMs.slice(gapsMs.findIndex(isPause) + 1, gapsMs.findLastIndex(isPause) + 1);
  return (rounds.length * WEEK) / sum(rounds);
}

/** Over the last seven whole days, or as many as it has had. */
function rateOverLastWeek(input: ScheduleInput): number | undefined {
  const days = input.runsByDay();
  const today = input.dayOf(input.endsMs(1)[0] ?? 0);
  const span = Math.min(7, today - (days[0]?.day ?? today));
  const runs = sumOf(days, ({ day, runs }) => (day < today && day >= today - span ? runs : 0));
  return runs > 0 ? (runs * 7) / span : undefined;
}

/** One run is sampled from each four hours, so work that never rests leaves no longer gap than this. */
const AROUND_THE_CLOCK_MS = 8 * HOUR;

/** The most of these times that lie near one point of a period. */
function countInStep(timesMs: readonly number[], periodMs: number, slackMs: number): number {
  const isNear = (a: number, b: number) => (Math.abs(a - b) + slackMs) % periodMs <= 2 * slackMs;
  return Math.max(...timesMs.map((one) => timesMs.filter((other) => isNear(one, other)).length));
}

function isTimed(input: ScheduleInput, minDays: number, pauseMs: () => number): boolean {
  const runs = input.runs(MAX_RECENT_RUNS);
  const days = new Set(runs.map(({ endMs }) => input.dayOf(endMs))).size;
  const startsMs = runs.slice(-RECENT_RUNS).map(({ endMs, durationMs = 0 }) => endMs - durationMs);
  const mostShare = (periodMs: number) =>
    countInStep(startsMs, periodMs, 30 * MINUTE) >= Math.max(3, (2 / 3) * startsMs.length);
  if (days < minDays) return days >= 3 && mostShare(WEEK);
  const keepsMinute = countInStep(startsMs, 15 * MINUTE, 2 * MINUTE) >= Math.max(8, 0.8 * startsMs.length);
  return mostShare(DAY) || keepsMinute || (runs.length >= RECENT_RUNS && pauseMs() <= AROUND_THE_CLOCK_MS);
}

function findNextPauseMs(endsMs: readonly number[]): number {
  const due = findDue(endsMs);
  return due ? due.hourMs + HOUR + 2 * due.jitterMs - (endsMs.at(-1) ?? 0) : Infinity;
}

/** Works out each figure once, when it is first needed. */
class LazySchedule implements Schedule {
  readonly #input: ScheduleInput;
  #gapsMs?: number[];
  /** Zero stands for undefined in these two. */
  #usualGapMs?: number;
  #runsPerWeek?: number;
  #pauseMs?: number;
  #nextPauseMs?: number;

  constructor(input: ScheduleInput) {
    this.#input = input;
  }

  #gaps(): number[] {
    return (this.#gapsMs ??= recentGapsMs(this.#input));
  }

  /** Retries and backfills come within the hour, and say nothing about the schedule. */
  #usualGap(): number {
    return (this.#usualGapMs ??= median(this.#gaps().filter((gapMs) => gapMs >= HOUR)) || 0);
  }

  /** A pause is regular once it has been seen twice. */
  #pause(): number {
    return (this.#pauseMs ??= sortInBuffer(this.#gaps()).at(-2) ?? 0);
  }

  /** A weekday job pauses after Friday's run, and not after Tuesday's. */
  #nextPause(): number {
    return (this.#nextPauseMs ??= findNextPauseMs(this.#input.endsMs(Infinity)));
  }

  #findRunsPerWeek(): number | undefined {
    if (this.#pause() > MIN_STOPPED_MS) return rateOverPauses(this.#gaps());
    const gapMs = this.#usualGap();
    return rateOverLastWeek(this.#input) ?? (gapMs > DAY / 2 ? WEEK / gapMs : undefined);
  }

  runsPerWeek(): number | undefined {
    const runs = (this.#runsPerWeek ??= this.#findRunsPerWeek() ?? 0);
    return runs === 0 ? undefined : runs;
  }

  msUntil(lateness: Lateness): number {
    if (lateness === "waiting") return 0;
    // Most schedules are daily, so that is assumed until more is known.
    const gapMs = this.#usualGap() || DAY;
    switch (lateness) {
      case "due":
        return 0.75 * this.msUntil("missed");
      case "missed":
        return Math.min(gapMs, WEEK / (this.runsPerWeek() ?? 0));
      case "overdue":
        return Math.max(1.25 * gapMs, this.#pause() > 1.25 * gapMs ? Math.min(this.#pause(), this.#nextPause()) : 0);
      case "lapsed":
        return Math.max(3.5 * gapMs, 1.25 * this.#pause());
    }
  }

  latenessAfter(idleMs: number): Lateness {
    return LATENESS.find((_, i) => idleMs < this.msUntil(LATENESS[i + 1] ?? "lapsed")) ?? "lapsed";
  }

  isTimed(minDays: number): boolean {
    return isTimed(this.#input, minDays, () => this.#pause());
  }

  hasRunAllWeek(): boolean {
    return this.#input.runsByDay().some(({ day }, i, all) => all[i - 6]?.day === day - 6);
  }

  runsPerDay(fromMs: number, toMs: number): number | undefined {
    const input = this.#input;
    const count = input.endsMs(Infinity).filter((ms) => ms >= fromMs && ms <= toMs).length;
    const sampled = ((count - 1) * DAY) / (toMs - fromMs);
    if (sampled < FULL_SAMPLE_PER_DAY) return sampled;
    const whole = input.runsByDay().filter(({ day }) => day > input.dayOf(fromMs) && day < input.dayOf(toMs));
    return mean(whole.map(({ runs }) => runs)) || undefined;
  }
}

export const scheduleOf = (input: ScheduleInput): Schedule => new LazySchedule(input);

/** When something that was last active at `lastMs` counts as stopped. A subject with no schedule gets a week and a day. */
export const stoppedAtMs = (lastMs: number, schedule?: Schedule): number =>
  lastMs + Math.max(MIN_STOPPED_MS, schedule?.msUntil("lapsed") ?? 0);
