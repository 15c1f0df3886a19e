// Finds a workload that runs far more often than it did.
import { z } from "zod";
import { type Calendar, formatDay, startOfDay } from "../../base/calendar.js";
import { median } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { formatNumber, formatPercent, formatRatio, formatUsd, isoTime } from "../../base/units.js";
import type { SpikeOptions } from "../../detection/spike.js";
import { impactOf } from "../../findings/impact.js";
import { linksTo, pickJobIds } from "../../findings/links.js";
import { measures } from "../../findings/measures.js";
import { causesOfPrincipal } from "../../findings/shared-cause.js";
import { RUN_LESS_OFTEN, USE_CACHE } from "../../fixes/spend.js";
import { extraCost, meanCost, scaleCost, sumCosts } from "../../usage/cost.js";
import { describeSplit, shareFromMoreRuns } from "../../usage/split.js";
import { DAYS_KEPT } from "../../workloads/history/daily-totals.js";
import { sumTotals } from "../../workloads/history/totals.js";
import type { Workload } from "../../workloads/workload.js";
import { workloadRule } from "../rule.js";
import { type ProblemReport, UNKNOWN } from "../tracker.js";
import { MANY_RUNS, findActiveShare, projectDay, readWorkloadDays } from "./days.js";
import { floorOptions, reachesFloor } from "./floor.js";
import { type RiseTracker, type RiseView, assessDailyRise, dailyRiseState } from "./tracker.js";

const options = z.object({
  minRatio: z.number().gt(1).default(2).describe("How many times its runs on a busy day it must reach."),
  minSteadyRatio: z.number().gt(1).default(1.4).describe("The same for a workload that runs equally often every day."),
  ...floorOptions("extra cost at which it is reported on its first day", 25, 100),
});

type Options = z.output<typeof options>;

const MIN_BASELINE_DAYS = 3;

/** A timer gives the same count each day, so a smaller rise is no chance. */
const isSteady = (counts: readonly number[]) =>
  counts.length >= 7 &&
  median(counts) >= MANY_RUNS &&
  counts.filter((count) => Math.abs(count / median(counts) - 1) <= 0.05).length >= 0.85 * counts.length;

/** People's use of a dashboard varies, so that one day in a few hundred has twice the runs of a busy one. */
const varies = (counts: readonly number[]) => new Set(counts).size > counts.length / 5 && !isSteady(counts);
const ONE_VARYING_DAY_FACTOR = 2;
/** A dashboard can have a few busy days in a row by chance. */
const WORKING_WEEK_DAYS = 5;

function chooseThresholds(counts: readonly number[], highDays: number, options: Options): SpikeOptions {
  // One day with a few more runs than the timer's is a rerun.
  const lasting = Math.min(options.minRatio, isSteady(counts) ? options.minSteadyRatio : Infinity);
  const ratio = highDays > 1 ? lasting : options.minRatio * (varies(counts) ? ONE_VARYING_DAY_FACTOR : 1);
  // A weekly schedule has no run on its median day, so any run on another day is more.
  return {
    threshold: (usual) => Math.max(1, ratio * usual),
    minRatioOverHeavy: ratio,
    hasLasted: highDays >= WORKING_WEEK_DAYS,
  };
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
  const split = shareFromMoreRuns([{ before: usual, current }]);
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
      `${formatNumber(usual.runs)} → ${formatNumber(current.runs)} runs a day, and ${formatUsd(usual.usd)} → ${formatUsd(current.usd)} a day.`,
      projected &&
        `That is ${findActiveShare(workload, onsetDay, calendar) < 1 ? "its usual hours" : "a whole day"} at the rate of the last two hours.`,
      describeSplit(split),
    ),
    explanation: lostCache ?? describeTrigger(workload, onsetDay, calendar),
    jobIds,
    links: linksTo(ref, { "Latest job": jobIds[0] }),
    evidence: {
      measures: measures({
        runsPerDayBefore: [usual.runs, "count"],
        runsPerDay: [current.runs, "count"],
        costPerDayBefore: [usual.usd, "usd"],
        costPerDay: [current.usd, "usd"],
        fromMoreRuns: [split, "share"],
      }),
      onsetAt: isoTime(startOfDay(onsetDay, calendar)),
      sharedCauses: causesOfPrincipal(ref.principal, "more runs"),
    },
    impact: impactOf(extra, { recurring }),
    fixes: lostCache ? [USE_CACHE, RUN_LESS_OFTEN] : [RUN_LESS_OFTEN, ...(ref.writes ? [] : [USE_CACHE])],
    lastSeenAt: isoTime(workload.latest.lastMs),
  };
}

/** Most workloads run as they always do, and this is quicker to see than a rise. */
function mayRunMore(workload: Workload): boolean {
  const days = workload.runsByDay();
  const runs = days.map((day) => day.runs);
  const gaps = (days.at(-1)?.day ?? 0) - (days[0]?.day ?? 0) + 1 - days.length;
  return days.length > MIN_BASELINE_DAYS && (gaps >= 6 || Math.max(...runs.slice(-2)) > Math.min(...runs.slice(1, -1)));
}

export const runFrequency = workloadRule({
  id: "run-frequency",
  summary: "A workload runs far more often than it did.",
  pastTense: "ran more often",
  productionOnly: true,
  needs: [
    ["total_slot_ms", "total_bytes_billed"],
    ["query", "query_info", "query_hash", "labels", "destination_table"],
  ],
  options,
  asksWhenIdle: true,
  state: dailyRiseState,
  assess(workload, previous, context) {
    const { calendar, options } = context;
    const isOpen = previous?.finding.status === "open";
    if (!isOpen && !mayRunMore(workload)) return UNKNOWN;

    const days = readWorkloadDays(workload, context);
    const tracker: RiseTracker = {
      days,
      valueOf: ({ runs }) => runs,
      // Its first day is only partly known.
      firstDay: Math.max(calendar.dayOf(workload.firstMs) + 1, days.today - DAYS_KEPT + 1),
      optionsFor: (counts, highDays) =>
        counts.filter(Boolean).length >= MIN_BASELINE_DAYS ? chooseThresholds(counts, highDays, options) : undefined,
      usualOf: meanCost,
      projectToday({ onsetDay, usual }) {
        const extraRuns = sumCosts(days.between(onsetDay, days.today + 1)).runs - usual.runs;
        const day = projectDay(workload, onsetDay, extraRuns, context);
        return day && scaleCost(day, findActiveShare(workload, onsetDay, calendar));
      },
      check({ onsetDay, lastHighDay, usual, current, extra, recurring }) {
        if (context.severityOf(impactOf(extra, { recurring })) === "info") return false;
        if (workload.failures())
          return { name: "retries", reason: "It is failing, and its retries are part of that finding." };
        const soFar = sumCosts(days.between(onsetDay, days.today + 1).map((day) => extraCost(day, usual)));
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
