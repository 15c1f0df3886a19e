// Finds a workload that runs far more often than it did.
import { z } from "zod";
import { type Calendar, formatDay, startOfDay } from "../../base/calendar.js";
import { mean, median } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { formatNumber, formatPercent, formatRatio, isoTime } from "../../base/units.js";
import { linksTo, pickJobIds } from "../../findings/links.js";
import { measures } from "../../findings/measures.js";
import { causesOfPrincipal } from "../../findings/shared-cause.js";
import { RUN_LESS_OFTEN, USE_CACHE } from "../../fixes/spend.js";
import { DAYS_KEPT } from "../../workloads/history/daily-totals.js";
import { countRuns, sumTotals } from "../../workloads/history/totals.js";
import type { Workload } from "../../workloads/workload.js";
import { workloadRule } from "../rule.js";
import { type ProblemReport, UNKNOWN } from "../tracker.js";
import { MANY_RUNS, type SpendDays, daysBetween, heavyValue, projectDay, readSpendDays } from "./days.js";
import {
  describeSplit,
  extraSpend,
  floorOptions,
  formatSpend,
  impactOfSpend,
  meanSpend,
  measureSpend,
  reachesFloor,
  splitRise,
  sumSpend,
} from "./spend.js";
import { type DailyRise, type RiseTracker, type RiseView, assessDailyRise, hasQuietWeekends } from "./tracker.js";

const options = z.object({
  minRatio: z.number().gt(1).default(2).describe("How many times its runs on a busy day it must reach."),
  minSteadyRatio: z.number().gt(1).default(1.4).describe("The same for a workload that runs equally often every day."),
  ...floorOptions("extra cost at which it is reported on its first day", 25, 100),
});

type Options = z.output<typeof options>;

const MIN_BASELINE_DAYS = 3;
/** A rise is looked for in this many of the latest days. */
const SEARCHED_DAYS = 4;
/** A gradual rise is judged against the days before this many. */
const GRADUAL_DAYS = 12;
const WEEK_DAYS = 7;
function riseFrom(days: SpendDays, onsetDay: number, before: readonly number[], limit: number): DailyRise {
  const usual = meanSpend(before.map((day) => days.on(day)));
  return { onsetDay, usual, limit, quietWeekends: hasQuietWeekends(before, (day) => days.on(day).runs) };
}

/** A timer gives the same count each day, so a smaller rise is no chance. */
const isSteady = (counts: readonly number[], busy: number) =>
  counts.length >= WEEK_DAYS && busy >= MANY_RUNS && mean(counts) >= 0.95 * busy;

/** People's use of a dashboard varies, so that one day in a few hundred has twice the runs of a busy one. */
const varies = (counts: readonly number[], busy: number) => median(counts.filter(Boolean)) < 0.85 * busy;
const ONE_VARYING_DAY_FACTOR = 2;

/** The earliest recent day from which each day has had far more runs than a busy day before it. */
function findMoreRunsADay(days: SpendDays, known: readonly number[], fromDay: number, options: Options) {
  for (const onsetDay of daysBetween(Math.max(fromDay, days.today - SEARCHED_DAYS), days.today + 1)) {
    const before = known.filter((day) => day < onsetDay);
    const counts = before.map((day) => days.on(day).runs);
    const busy = Math.max(heavyValue(counts), 1);
    const since = days.between(onsetDay, Math.max(onsetDay, days.lastWholeDay) + 1);
    // One day with a few more runs than the timer's is a rerun.
    const lowered = since.length > 1 && isSteady(counts, busy);
    const ratio = Math.min(options.minRatio, lowered ? options.minSteadyRatio : Infinity);
    const isOneDay = since.length === 1 && (onsetDay === days.today || days.on(days.today).runs < ratio * busy);
    const least = ratio * busy * (isOneDay && varies(counts, busy) ? ONE_VARYING_DAY_FACTOR : 1);
    if (counts.filter(Boolean).length >= MIN_BASELINE_DAYS && since.every(({ runs }) => runs >= least)) {
      return riseFrom(days, onsetDay, before, ((1 + ratio) / 2) * busy);
    }
  }
  return undefined;
}

/** In a gradual rise no day stands out from the one before, so the last three are compared with an older week. */
function findGradualRise(days: SpendDays, known: readonly number[], fromDay: number, { minRatio }: Options) {
  const before = known.filter((day) => day < days.today - GRADUAL_DAYS);
  const counts = before.map((day) => days.on(day).runs);
  const limit = minRatio * heavyValue(counts);
  const isHigh = (day: number, factor: number) => day >= fromDay && days.on(day).runs >= factor * limit;
  const latest = daysBetween(days.lastWholeDay - 2, days.lastWholeDay + 1);
  if (before.length < WEEK_DAYS || counts.filter(Boolean).length < MIN_BASELINE_DAYS) return undefined;
  if (!latest.every((day) => isHigh(day, 1.5))) return undefined;
  const onsetDay = daysBetween(days.today - GRADUAL_DAYS, days.today).find((day) => isHigh(day, 1));
  return onsetDay === undefined ? undefined : riseFrom(days, onsetDay, before, limit);
}

/** A weekly schedule that becomes daily has no more runs on any one day. */
function findMoreDaysAWeek(days: SpendDays, known: readonly number[], fromDay: number) {
  const onsetDay = days.today - 3;
  const before = known.filter((day) => day < onsetDay).slice(-14);
  const ranOn = (some: readonly number[]) => some.filter((day) => days.on(day).runs > 0).length;
  const wasWeekly = before.length === 14 && ranOn(before.slice(0, 7)) === 1 && ranOn(before.slice(7)) === 1;
  const isDaily = onsetDay >= fromDay && ranOn(daysBetween(onsetDay, days.today + 1)) === 4;
  return wasWeekly && isDaily ? riseFrom(days, onsetDay, before, 1) : undefined;
}

/** A cache hit is no run, so a query that the cache has stopped answering runs more often on the same schedule. */
function describeLostCache(workload: Workload, onsetDay: number): string | undefined {
  const [before = 0, after = 0] = [false, true].map((since) => {
    const totals = sumTotals(workload.days().flatMap(({ day, totals }) => (day >= onsetDay === since ? totals : [])));
    return (totals.notJudged["cache-hit"] ?? 0) / totals.jobs;
  });
  return 1 - after >= 2 * (1 - before)
    ? `The cache answered ${formatPercent(before)} of its jobs before, and ${formatPercent(after)} since.`
    : undefined;
}

/** Says where to look: in an edit, or in whatever starts the statement. */
function describeTrigger(workload: Workload, onsetDay: number, calendar: Calendar): string {
  const { tool, principal } = workload.ref();
  const edited = calendar.dayOf(workload.latest.firstMs) >= onsetDay - 1;
  const starter = `${tool && tool !== "labels" ? tool : "the client"}${principal ? `, as ${principal},` : ""}`;
  return edited
    ? `Its SQL was edited at about that time, so the same release may have changed how often ${starter} starts it.`
    : `Its SQL has not changed, so the cause is outside BigQuery: ${starter} starts it more often.`;
}

function report(
  workload: Workload,
  { onsetDay, usual, current, extra, recurring, projected }: RiseView,
  calendar: Calendar,
): ProblemReport {
  const ref = workload.ref();
  const split = splitRise(usual, current);
  const jobIds = pickJobIds(
    workload
      .runs(10)
      .filter(({ endMs }) => calendar.dayOf(endMs) >= onsetDay)
      .map(({ jobId }) => jobId)
      .reverse(),
  );
  const ratio = formatRatio(current.runs / usual.runs);
  const lostCache = describeLostCache(workload, onsetDay);
  return {
    title: `${ref.name} ${recurring ? `runs ${ratio} as often since` : `ran ${ratio} as often on`} ${formatDay(onsetDay)}`,
    summary: sentences(
      `${formatNumber(usual.runs)} → ${formatNumber(current.runs)} runs a day, and ${formatSpend(usual, current)} → ${formatSpend(current)} a day.`,
      projected && "That is a whole day at the rate of the last two hours.",
      describeSplit(split),
    ),
    explanation: lostCache ?? describeTrigger(workload, onsetDay, calendar),
    jobIds,
    links: linksTo(ref, { "Latest job": jobIds[0] }),
    evidence: {
      measures: measures({
        runsPerDayBefore: [usual.runs, "count"],
        runsPerDay: [current.runs, "count"],
        costPerDayBefore: measureSpend(usual, current),
        costPerDay: measureSpend(current),
        fromMoreRuns: [split, "share"],
      }),
      onsetAt: isoTime(startOfDay(onsetDay, calendar)),
      sharedCauses: causesOfPrincipal(ref.principal, "more runs"),
    },
    impact: impactOfSpend(extra, recurring),
    fixes: lostCache ? [USE_CACHE, RUN_LESS_OFTEN] : [RUN_LESS_OFTEN, ...(ref.writes ? [] : [USE_CACHE])],
    lastSeenAt: isoTime(workload.latest.lastMs),
  };
}

/** Most workloads run as they always do, and this is quicker to see than a rise. */
function mayRunMore(workload: Workload): boolean {
  const days = workload.days();
  const runs = days.map(({ totals }) => countRuns(totals));
  const gaps = (days.at(-1)?.day ?? 0) - (days[0]?.day ?? 0) + 1 - days.length;
  return days.length > MIN_BASELINE_DAYS && (gaps >= 6 || Math.max(...runs.slice(-2)) > Math.min(...runs.slice(1, -1)));
}

export const runFrequency = workloadRule({
  id: "run-frequency",
  summary: "A workload runs far more often than it did.",
  needs: [
    ["total_slot_ms", "total_bytes_billed"],
    ["query", "query_info", "query_hash", "labels", "destination_table"],
  ],
  options,
  asksWhenIdle: true,
  assess(workload, previous, context) {
    const { calendar, options } = context;
    const isOpen = previous?.finding.status === "open";
    // The retries of a failure are part of that failure's finding.
    if (!isOpen && (workload.latest.development || workload.failures() || !mayRunMore(workload))) return UNKNOWN;
    const days = readSpendDays(workload.days(), context);
    const tracker: RiseTracker = {
      days,
      valueOf: ({ runs }) => runs,
      find(counts, fromDay) {
        // Its first day is only partly known.
        const known = daysBetween(
          Math.max(calendar.dayOf(workload.firstMs) + 1, days.today - DAYS_KEPT + 1),
          days.today,
        ).filter(counts);
        const weekly = workload.latest.identity.scheduled ? findMoreDaysAWeek(days, known, fromDay) : undefined;
        return (
          findMoreRunsADay(days, known, fromDay, options) ?? weekly ?? findGradualRise(days, known, fromDay, options)
        );
      },
      projectToday: ({ onsetDay, usual }) =>
        projectDay(workload, onsetDay, sumSpend(days.between(onsetDay, days.today + 1)).runs - usual.runs, context),
      check({ onsetDay, lastHighDay, usual, current, extra, recurring }) {
        if (context.severityOf(impactOfSpend(extra, recurring)) === "info") return false;
        const soFar = sumSpend(days.between(onsetDay, days.today + 1).map((day) => extraSpend(day, usual)));
        if (soFar.runs >= MANY_RUNS && reachesFloor(soFar, options)) return true;
        // Two runs where there was one may be a rerun, so that must last a third day.
        const lasted = lastHighDay - onsetDay + 1 >= (current.runs - usual.runs < 2 ? 3 : 2);
        return lasted || { name: "rerun", reason: "It has not yet lasted, and may be a rerun or a backfill." };
      },
      report: (view) => report(workload, view, calendar),
    };
    return assessDailyRise(tracker, previous, context);
  },
});
