// The reasons not to report a rise in the cost of a run, even though the detector found one.
import { CLOSE_DAYS, MONTHLY, type Period, WEEKLY, startOfMonth } from "../../base/calendar.js";
import { median } from "../../base/statistics.js";
import { DAY, WEEK } from "../../base/units.js";
import { excessOver } from "../../detection/step/baseline.js";
import type { ChangePoint } from "../../detection/step/change-point.js";
import { countDays, lastDays, medianLog, spanMs } from "../../detection/step/series.js";
import { delayMsOf, waitingMsOf } from "../../diagnosis/delay.js";
import { type RunPoint, inputShift, runsOf, seriesOf, shiftOf } from "../../diagnosis/run-series.js";
import type { Cause } from "../../findings/finding.js";
import type { SuppressionReason } from "../../findings/suppression.js";
import { slotPoolId } from "../../usage/pools.js";
import { MAX_PACKED_RUNS, RUNS_PER_DAY } from "../../workloads/history/history.js";
import { versionsOverlap } from "../../workloads/versions.js";
import type { RegressionInput } from "./metric.js";
import { regressionOptions } from "./options.js";

/** A rise that the detector found, or that was found against BigQuery's own mean. */
export interface RunRise extends ChangePoint<RunPoint> {
  /** Known once the onset has been chosen. */
  readonly cause?: Cause;
}

interface Check extends SuppressionReason {
  applies(rise: RunRise, input: RegressionInput): boolean;
}

/** A level that this share of the baseline reached is not new. */
const FAMILIAR_SHARE = 0.25;

const isBrief = ({ after }: RunRise) => countDays(after) < 3;

/** More input accounts for the rise, and nothing else points to a change. */
const onlyReadsMore = ({ before, after, shift, corroborated }: RunRise) =>
  !corroborated && inputShift(before, after) >= shift / 2;

function isFamiliar({ baseline, before, after, shift }: RunRise, { points }: RegressionInput): boolean {
  const usual = excessOver(baseline, before);
  const familiar = usual.filter((value) => value >= 0.75 * shift).length >= FAMILIAR_SHARE * usual.length;
  return familiar || (countDays(after) >= 10 && points.length >= MAX_PACKED_RUNS);
}

/** The least rise in slot time that slot-regression reports by default. */
export const REPORTED_WORK = Math.log(regressionOptions.parse({}).minRatio);

export const MORE_SLOT_TIME: SuppressionReason = {
  name: "more-slot-time",
  reason: "Its slot time rose too, which accounts for the delay. That is for slot-regression to report.",
};

/** More slot time accounts for half of a rise in elapsed time, or leaves too little of it to report. */
function worksMore({ before, after, shift }: RunRise, { options }: RegressionInput): boolean {
  const work = shiftOf("slotMs", before, after);
  return work >= REPORTED_WORK && (work >= shift / 2 || shift - work < Math.log(options.minRatio));
}

/** Waiting accounts for half of a rise in elapsed time, and slot-contention has reported those days in its pool. */
function waitsWithOthers({ before, after }: RunRise, input: RegressionInput): boolean {
  const [good, bad] = [runsOf(before), runsOf(after)];
  if (waitingMsOf(bad) - waitingMsOf(good) < delayMsOf(good, bad) / 2) return false;
  const { identity, reservation } = input.workload.latest;
  const onDemand = bad.at(-1)?.onDemandBytes !== undefined;
  const poolId = slotPoolId({ ...identity, reservation: onDemand ? undefined : reservation });
  // Pools are judged after workloads, so the finding may know only of yesterday's run.
  const [yesterday] = runsOf(lastDays(after, 2));
  const sinceMs = (yesterday?.endMs ?? 0) - (yesterday?.durationMs ?? 0);
  return input
    .explainers()
    .some(
      ({ workload, severity, lastSeenAt }) =>
        workload.id === poolId && severity !== "info" && Date.parse(lastSeenAt) >= sinceMs,
    );
}

function runsLessOften({ before, after }: RunRise, { workload, options }: RegressionInput): boolean {
  const rate = (points: readonly RunPoint[]) =>
    workload.schedule.runsPerDay(points[0]?.atMs ?? 0, points.at(-1)?.atMs ?? 0);
  const fall = Math.log((rate(before) ?? RUNS_PER_DAY) / (rate(after) ?? Infinity));
  return fall >= Math.log(4) && medianLog(after) - medianLog(before) - fall < Math.log(options.minRatio);
}

/** The runs of earlier regressions count here, as they may be the pattern that is looked for. */
const allPoints = ({ workload, metric, calendar }: RegressionInput) =>
  seriesOf(workload.runs(), metric.figure, calendar);

/** Whether the last two days cost as much as the same days of the period before. */
function repeats(period: Period, { after }: RunRise, input: RegressionInput): boolean {
  const latest = lastDays(after, 2);
  const days = new Set(latest.map(({ day }) => period.dayBefore(day)));
  const earlier = allPoints(input).filter(({ day }) => days.has(day) && day < (after[0]?.day ?? 0));
  return medianLog(latest) - medianLog(earlier) < Math.log(input.options.minRatio);
}

function fellAtStartOfMonth(input: RegressionInput): boolean {
  const all = allPoints(input);
  const today = all.at(-1)?.day ?? 0;
  const first = startOfMonth(today);
  const levelFrom = (start: number) => medianLog(all.filter(({ day }) => day >= start && day < start + CLOSE_DAYS));
  return levelFrom(first - CLOSE_DAYS) - levelFrom(first) >= Math.log(input.options.minRatio);
}

const FROM_START_OF_MONTH = /\b(?:date|datetime|timestamp)_trunc\s*\(\s*current_\w+\s*(?:\([^()]*\))?\s*,\s*month\b/i;

/** Before a month has been seen, only its SQL can show this. Its cost for each day of the month must be as it was. */
function growsWithMonth({ before, after }: RunRise, { workload, options }: RegressionInput): boolean {
  if (!FROM_START_OF_MONTH.test(workload.latest.identity.text ?? "")) return false;
  const perDay = (points: readonly RunPoint[]) =>
    median(points.map(({ day, logValue }) => logValue - Math.log(day - startOfMonth(day) + 1)));
  return perDay(lastDays(after, 2)) - perDay(before) < Math.log(options.minRatio);
}

/** These doubt where the rise began, so another onset may still be reported. */
const ONSET_CHECKS: readonly Check[] = [
  {
    name: "short-history",
    reason: "It has run for under two weeks, so this may be its weekly pattern.",
    applies: (rise) => !rise.corroborated && isBrief(rise) && spanMs(rise.before) < 2 * WEEK - DAY,
  },
  {
    name: "backfill",
    reason: "It read more for only a day or two, as a backfill does.",
    applies: (rise) =>
      onlyReadsMore(rise) && (isBrief(rise) || inputShift(rise.before, lastDays(rise.after, 1)) < rise.shift / 4),
  },
  {
    name: "familiar-input",
    reason: "It has read this much before, as when a holiday ends.",
    applies: (rise, input) => onlyReadsMore(rise) && isFamiliar(rise, input),
  },
];

/** These hold wherever the rise began. */
const RISE_CHECKS: readonly Check[] = [
  {
    ...MORE_SLOT_TIME,
    applies: (rise, input) => input.metric.figure === "durationMs" && worksMore(rise, input),
  },
  {
    name: "short-of-slots",
    reason: "It waited for slots, and slot-contention has reported that for its reservation or project.",
    applies: (rise, input) => input.metric.figure === "durationMs" && waitsWithOthers(rise, input),
  },
  {
    name: "versions-overlap",
    reason: "The old SQL still runs too, so the new SQL may be a second statement.",
    applies: (_, { workload }) => versionsOverlap(workload),
  },
  {
    name: "runs-less-often",
    reason: "It runs less often, so a day costs no more than it did.",
    applies: (rise, input) => input.metric.figure !== "durationMs" && runsLessOften(rise, input),
  },
  {
    name: "monthly-pattern",
    reason: "Its input grows with the days of the month, as that of a month-to-date query does.",
    applies: (rise, input) =>
      rise.cause === "input-grew" &&
      (growsWithMonth(rise, input) || (fellAtStartOfMonth(input) && repeats(MONTHLY, rise, input))),
  },
  {
    name: "weekly-pattern",
    reason: "It cost as much a week before, as SQL for weekends does.",
    applies: (rise, input) => rise.cause === "query-changed" && isBrief(rise) && repeats(WEEKLY, rise, input),
  },
];

const firstOf =
  (checks: readonly Check[]) =>
  (rise: RunRise, input: RegressionInput): SuppressionReason | undefined => {
    const check = checks.find((one) => one.applies(rise, input));
    return check && { name: check.name, reason: check.reason };
  };

export const suppressOnset = firstOf(ONSET_CHECKS);
export const suppressRise = firstOf(RISE_CHECKS);
