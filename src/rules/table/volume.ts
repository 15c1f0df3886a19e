// Reads how much each run of a writer wrote, and compares the latest runs with the table's own pattern.
import { type Calendar, weekdayOf } from "../../base/calendar.js";
import { groupBy } from "../../base/collections.js";
import { median } from "../../base/statistics.js";
import { DAY, HOUR, WEEK } from "../../base/units.js";
import { findSpike } from "../../detection/spike.js";
import type { GraphStep } from "../../tables/table.js";
import { deliversRows } from "../../tables/uses.js";
import type { PastRun } from "../../workloads/history/past-runs.js";

export interface Volume {
  readonly run: PastRun;
  /** Rows. For a load, whose rows the view does not give, its slot time. */
  readonly amount: number;
}

export const hasRowCounts = (step: GraphStep): boolean =>
  step
    .workload()
    .runs(3)
    .some((run) => run.rowsWritten !== undefined);

/** Each run holds only what is new since the one before. */
export const isIncremental = ({ tables }: GraphStep): boolean => tables.mode !== "replace" || !deliversRows(tables);

const gapsOf = (volumes: readonly Volume[]) =>
  volumes.slice(1).map(({ run }, i) => run.endMs - (volumes[i]?.run.endMs ?? 0));

export const usualGapMsOf = (volumes: readonly Volume[]): number => median(gapsOf(volumes));

const FREQUENT_GAP_MS = 0.75 * DAY;

export const isFrequent = (volumes: readonly Volume[]): boolean => usualGapMsOf(volumes) < FREQUENT_GAP_MS;

/** Five weeks hold the last turn of the month. */
const HISTORY_MS = 36 * DAY;

export function listVolumes(step: GraphStep, sinceMs: number): Volume[] {
  const workload = step.workload();
  const hasRows = hasRowCounts(step);
  const fromMs = Math.max(sinceMs, step.statement.lastMs - HISTORY_MS);
  // A full refresh of an incremental model can be a version of the same workload.
  const alike = new Set(
    workload.statements
      .filter(({ tables }) => tables.mode === step.tables.mode)
      .map(({ identity }) => identity.fingerprint),
  );
  const all: Volume[] = [];
  for (const run of workload.runsSince(fromMs)) {
    const amount = hasRows ? run.rowsWritten : run.slotMs;
    if (amount !== undefined && !run.failed && alike.has(run.fingerprint)) all.push({ run, amount });
  }
  if (!isIncremental(step)) return all;
  // A run soon after another, as when someone starts it by hand, finds little that is new.
  const gapsMs = gapsOf(all);
  const usualMs = median(gapsMs);
  return usualMs < FREQUENT_GAP_MS
    ? all
    : all.filter((_, i) => (i > 0 ? (gapsMs[i - 1] ?? Infinity) : Infinity) >= usualMs / 2);
}

/** How many times the usual amount this is, or for `fewer` the other way round. */
export const ratioOf = (amount: number, usual: number, direction: Direction): number =>
  direction === "more" ? (amount + 1) / (usual + 1) : (usual + 1) / (amount + 1);

export type Direction = "fewer" | "more";

export interface Deviation {
  readonly direction: Direction;
  readonly usual: number;
  /** The least ratio to the usual amount that is out of the pattern. */
  readonly minRatio: number;
  /** The latest runs, which are all out of it. */
  readonly streak: readonly [Volume, ...Volume[]];
  readonly earlier: readonly Volume[];
  /** Set when runs like these have come before: on this period of the calendar, or often. */
  readonly recurs?: string;
}

const MIN_EARLIER_RUNS = 5;
const SAME_TIME_MS = 1.5 * HOUR;
/** However steady a table is, a smaller change is not reported. This leaves room under a doubling. */
const LEAST_RATIO = 1.8;
/** How far beyond its other highs or lows a run must be. */
const OVER_HEAVY = 1.5;
/** A change must be this many times the median change, on a scale of factors. */
const SPREADS = 10;

/** A day of the week has a level of its own once this share of its runs, in two weeks or more, differ. */
const MIN_SHARE_OF_WEEKDAY = 0.8;

/** The runs on the days of the week that are like this run's, so that an empty weekend does not excuse an empty Tuesday. */
function onAlikeDays(earlier: readonly Volume[], latest: Volume, calendar: Calendar): readonly Volume[] {
  const dayOf = ({ run }: Volume) => calendar.dayOf(run.endMs);
  const weekdays = groupBy(earlier, (one) => weekdayOf(dayOf(one)));
  const amountOf = (some: readonly Volume[]) => median(some.map(({ amount }) => amount));
  const differ = (a: number, b: number) => Math.abs(Math.log(ratioOf(a, b, "more"))) > Math.LN2;
  const spansDays = (some: readonly Volume[]) => new Set(some.map(dayOf)).size > 1;
  const usual = amountOf(earlier);
  const levelOf = (own: readonly Volume[]) => {
    const unusual = own.filter(({ amount }) => differ(amount, usual));
    return unusual.length >= MIN_SHARE_OF_WEEKDAY * own.length && spansDays(own) ? amountOf(own) : usual;
  };
  const today = weekdays.get(weekdayOf(dayOf(latest)));
  if (!today) return [];
  // With one earlier day, that day is all that is known of this day of the week.
  const level = spansDays(today) ? levelOf(today) : amountOf(today);
  const alike = new Set<number>();
  for (const [weekday, own] of weekdays) if (own === today || !differ(levelOf(own), level)) alike.add(weekday);
  return earlier.filter((one) => alike.has(weekdayOf(dayOf(one))));
}

/** The lengths of the stretches in which `holds` is true. */
const listStreaks = (volumes: readonly Volume[], holds: (volume: Volume) => boolean) =>
  volumes
    .map((volume) => (holds(volume) ? "x" : " "))
    .join("")
    .split(" ")
    .flatMap(({ length }) => length || []);

/** `maxRatio` is always enough. A steady table needs less. */
export function findDeviation(
  all: readonly Volume[],
  maxRatio: number,
  calendar: Calendar,
  leastRatio = LEAST_RATIO,
): Deviation | undefined {
  const latest = all.at(-1);
  if (!latest || latest.run.endMs - (all[0]?.run.endMs ?? 0) < WEEK) return undefined;
  // The usual amount lies among the others, so a run that is near all of them needs no closer look.
  const nearRatio = Math.min(maxRatio, leastRatio);
  const isNear = ({ amount }: Volume) =>
    ratioOf(latest.amount, amount, latest.amount < amount ? "fewer" : "more") < nearRatio;
  if (all.every(isNear)) return undefined;
  // A frequent writer's nights are not like its days.
  const isAtSameTime = ({ run }: Volume) => (latest.run.endMs - run.endMs + SAME_TIME_MS) % DAY <= 2 * SAME_TIME_MS;
  const volumes = isFrequent(all) ? all.filter(isAtSameTime) : all;
  const alike = onAlikeDays(volumes.slice(0, -1), latest, calendar);
  const usual = median(alike.map(({ amount }) => amount));
  const direction = latest.amount < usual ? "fewer" : "more";
  const ratio = ({ amount }: Volume) => ratioOf(amount, usual, direction);
  const spread = median(alike.map((volume) => Math.abs(Math.log(ratio(volume)))));
  const minRatio = Math.min(maxRatio, Math.max(leastRatio, Math.exp(SPREADS * spread)));
  const onset = volumes.findLastIndex((volume) => !(ratio(volume) >= minRatio)) + 1;
  const [first, ...rest] = volumes.slice(onset);
  const earlier = alike.filter(({ run }) => first && run.endMs < first.run.endMs);
  if (!first || earlier.length < MIN_EARLIER_RUNS) return undefined;
  // A young table that grows each day is soon far from its median, with no step.
  if (ratio(first) < OVER_HEAVY * ratio(earlier.at(-1) ?? first)) return undefined;

  const sampleOf = (volume: Volume) => ({ atMs: calendar.localMs(volume.run.endMs), value: ratio(volume) });
  const options = { threshold: () => minRatio, minRatioOverHeavy: OVER_HEAVY };
  const [spike, firstSpike] = [latest, first].map((one) => findSpike(earlier.map(sampleOf), sampleOf(one), options));
  const before = listStreaks(
    volumes.slice(0, onset),
    (volume) => earlier.includes(volume) && OVER_HEAVY * ratio(volume) > ratio(latest),
  );
  // What has come twice before is normal, until it lasts far longer than it ever has.
  const recurs =
    rest.length < 2 * Math.max(0, ...before)
      ? (firstSpike?.recurs ?? spike?.recurs ?? (before.length > 1 ? "often" : undefined))
      : undefined;
  return spike && { direction, usual, minRatio, streak: [first, ...rest], earlier, recurs };
}
