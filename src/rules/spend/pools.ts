// Finds and reports a day on which a pool cost far more than its own pattern. The rules about pools share it.
import { z } from "zod";
import { formatDay, startOfDay } from "../../base/calendar.js";
import { median } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { DAY, formatCount, isoTime, plural } from "../../base/units.js";
import { linksTo, pickJobIds } from "../../findings/links.js";
import { measures } from "../../findings/measures.js";
import { causesOfPrincipal, grownTable } from "../../findings/shared-cause.js";
import { CAP_RESERVATION, FILTER_PARTITIONS, RUN_LESS_OFTEN, capBytes, setQuota } from "../../fixes/spend.js";
import type { Pool } from "../../usage/pools.js";
import { ONE_OFFS_NAME, totalsByDay } from "../../usage/usage.js";
import { MONTHLY } from "../../workloads/schedule.js";
import type { Assessment, Previous, ProblemReport, TrackerContext } from "../tracker.js";
import {
  MAIN_SHARE,
  countCostlyFailures,
  describeContributors,
  explainedPart,
  findExplainer,
  findSharedTable,
  findingsOn,
  listContributors,
  shareFromMoreRuns,
  splitByPrincipals,
  splitByWorkloads,
} from "./contributors.js";
import { type SpendDays, daysBetween, heavyValue, readSpendDays } from "./days.js";
import {
  type Spend,
  billOf,
  describeSplit,
  extraSpend,
  floorOptions,
  formatSpend,
  impactOfSpend,
  measureSpend,
  medianSpend,
  reachesFloor,
} from "./spend.js";
import { type RiseTracker, type RiseView, assessDailyRise, hasQuietWeekends } from "./tracker.js";

export const poolRiseOptions = {
  minRatio: z.number().gt(1).default(2).describe("How many times its median day the day must cost."),
  minRatioOverHeavy: z.number().gt(1).default(1.5).describe("How many times its second costliest day of four weeks."),
  ...floorOptions("extra cost in a day", 50, 100),
};

type Options = z.output<z.ZodObject<typeof poolRiseOptions>>;

const BASELINE_DAYS = 28;
const MIN_BASELINE_DAYS = 7;
/** By then the new level is half of the baseline's days. */
const MAX_DAYS = 14;

/** The cost that a day must reach, and the rise that it would begin. */
function baselineFor(
  pool: Pool,
  days: SpendDays,
  onsetDay: number,
  counts: (day: number) => boolean,
  options: Options,
) {
  const before = daysBetween(Math.max(pool.firstDay(), onsetDay - BASELINE_DAYS), onsetDay).filter(counts);
  if (before.length < MIN_BASELINE_DAYS) return undefined;
  const spends = before.map((day) => days.on(day));
  const usual = medianSpend(spends);
  const needed = Math.max(options.minRatio * billOf(usual), options.minRatioOverHeavy * heavyValue(spends.map(billOf)));
  const limit = Math.max(0.8 * needed, billOf(days.on(onsetDay)) / 10);
  return {
    needed,
    rise: { onsetDay, usual, limit, quietWeekends: hasQuietWeekends(before, (day) => billOf(days.on(day))) },
  };
}

/** A monthly close falls outside the four weeks of the baseline, or counts there only as the highest day. */
function repeatsMonthly(days: SpendDays, day: number): boolean {
  const atTurnOfMonth = new Date((day + 3) * DAY).getUTCDate() <= 8;
  const monthBefore = days.between(
    MONTHLY.dayBefore(day) - MONTHLY.slackDays,
    MONTHLY.dayBefore(day) + MONTHLY.slackDays + 1,
  );
  return atTurnOfMonth && 1.5 * Math.max(...monthBefore.map(billOf)) >= billOf(days.on(day));
}

/** Work that came from another reservation, or from on demand, leaves the slot time of its projects as it was. */
function onlyMoved(pool: Pool, { onsetDay, peakDay, usual }: RiseView, peak: Spend): boolean {
  const extraMs = peak.slotMs - usual.slotMs;
  if ((pool.parent ?? pool).kind !== "reservation" || extraMs <= 0) return false;
  const projects = pool.projects().map((project) => ({ days: project.days() }));
  const slotMsOf = (fromDay: number, toDay: number) =>
    median(totalsByDay(projects, { fromDay, toDay }).map((day) => day.slotMs - day.freeSlotMs));
  const before = slotMsOf(Math.max(pool.firstDay(), onsetDay - BASELINE_DAYS), onsetDay);
  // Early in a day the projects have not yet done their usual work, so this is asked again as the day goes on.
  return slotMsOf(peakDay, peakDay + 1) - before < extraMs / 2;
}

/** `failed` counts the failed jobs, when they make most of the rise. */
function compareWithUsual(view: RiseView, failed: number, { calendar, nowMs }: TrackerContext<Options>): string {
  const { usual, current, recurring, onsetDay, peakDay } = view;
  const usualDay = `A usual day is ${formatSpend(usual, current)}`;
  if (failed > 0)
    return `${usualDay}. Most of the rise is from workloads that failed, ${plural(failed, "time")} on ${formatDay(peakDay)}.`;
  const when = !recurring && onsetDay === calendar.dayOf(nowMs) ? "so far today" : "now";
  return billOf(usual) > 0
    ? `${usualDay}, with ${plural(usual.runs, "job")} against ${formatCount(current.runs)} ${when}.`
    : `It ran ${plural(current.runs, "job")}, and usually runs none.`;
}

function report(pool: Pool, view: RiseView, context: TrackerContext<Options>): ProblemReport {
  const { onsetDay, usual, current, extra, recurring } = view;
  const { ref, parent } = pool;
  const parts = splitByWorkloads(pool, view, context);
  const [workloads, principals] = [
    listContributors("workload", parts),
    listContributors("principal", splitByPrincipals(pool, view, context)),
  ];
  const table = findSharedTable(parts);
  const failed = countCostlyFailures(parts, view.peakDay);
  const peak = readSpendDays(pool.billedDays(), context).on(view.peakDay);
  const split = failed > 0 ? undefined : shareFromMoreRuns(parts, usual, peak);
  const mainPrincipal = parent ? ref.principal : principals.find(({ share }) => share >= MAIN_SHARE)?.name;
  const mainWorkload = workloads.find(({ share, name }) => share >= MAIN_SHARE && !name.startsWith(ONE_OFFS_NAME));
  const reserved = (parent ?? pool).kind === "reservation" || current.unpricedSlotMs > 0;
  const when = recurring ? `a day since ${formatDay(onsetDay)}` : `on ${formatDay(onsetDay)}`;
  const jobIds = pickJobIds(parts.slice(0, 3).map(({ usage }) => usage.history?.runs(1)[0]?.jobId));
  return {
    title: `${ref.name} ${recurring ? "spends" : "spent"} ${formatSpend(current)} ${when}${parent ? ` in ${parent.ref.name}` : ""}`,
    summary: sentences(compareWithUsual(view, failed, context), describeSplit(split)),
    explanation: sentences(
      table && `Most of the rise is in workloads that read \`${table}\`.`,
      principals.length > 0 && `By principal: ${describeContributors(principals)}.`,
      workloads.length > 0
        ? `By workload: ${describeContributors(workloads)}.`
        : `It is spread over ${plural(parts.length, "workload")}.`,
    ),
    jobIds,
    links: linksTo(parts[0]?.ref ?? ref, { "A job of the largest": jobIds[0] }),
    evidence: {
      measures: measures({
        costPerDayBefore: measureSpend(usual, current),
        costPerDay: measureSpend(current),
        runsPerDayBefore: [usual.runs, "count"],
        runsPerDay: [current.runs, "count"],
        fromMoreRuns: [split, "share"],
      }),
      onsetAt: isoTime(startOfDay(onsetDay, context.calendar)),
      tables: table ? [table] : undefined,
      contributors: [...principals, ...workloads],
      sharedCauses: table
        ? [grownTable(table)]
        : mainWorkload
          ? undefined
          : [
              ...causesOfPrincipal(mainPrincipal, "spend"),
              ...((split ?? 0) >= MAIN_SHARE ? causesOfPrincipal(mainPrincipal, "more runs", "new") : []),
            ],
    },
    impact: impactOfSpend(extra, recurring),
    fixes: [
      ...(reserved ? [CAP_RESERVATION] : [setQuota(parent !== undefined), capBytes()]),
      ...(failed > 0 ? [] : [(split ?? 1) > 0.5 ? RUN_LESS_OFTEN : FILTER_PARTITIONS]),
    ],
    lastSeenAt: isoTime(Math.min(context.nowMs, startOfDay(view.lastHighDay + 1, context.calendar)) - 1),
  };
}

/** `accepts` is a further condition on the day and its extra cost. */
export function assessPoolRise(
  pool: Pool,
  previous: Previous | undefined,
  context: TrackerContext<Options>,
  accepts: (day: number, extra: Spend) => boolean = () => true,
): Assessment {
  const { options } = context;
  const days = readSpendDays(pool.billedDays(), context);
  let needed = 0;
  const tracker: RiseTracker = {
    days,
    valueOf: billOf,
    maxDays: MAX_DAYS,
    find(counts, fromDay) {
      // A batch can hold the end of yesterday too.
      for (const day of [days.today, days.today - 1]) {
        const spend = days.on(day);
        const baseline =
          day >= fromDay && reachesFloor(spend, options) ? baselineFor(pool, days, day, counts, options) : undefined;
        const extra = baseline && extraSpend(spend, baseline.rise.usual);
        if (!extra || billOf(spend) < baseline.needed || !reachesFloor(extra, options) || !accepts(day, extra))
          continue;
        needed = baseline.needed;
        return baseline.rise;
      }
      return undefined;
    },
    check(view) {
      if (onlyMoved(pool, view, days.on(view.peakDay)))
        return { name: "moved", reason: "Its projects use no more slot time in all, so the work only moved here." };
      if (repeatsMonthly(days, view.peakDay))
        return { name: "monthly-pattern", reason: "It cost as much at the last turn of the month." };
      const cost = billOf(days.on(view.peakDay));
      const explained = explainedPart(pool, view, findingsOn(view.peakDay, context), context);
      const isExplained = cost - explained < needed || explained >= MAIN_SHARE * (cost - billOf(view.usual));
      return explained === 0 || !isExplained || { name: "explained", reason: "Other findings account for the rise." };
    },
    findExplainer: (view) => findExplainer(pool, view, context)?.id,
    report: (view) => report(pool, view, context),
  };
  return assessDailyRise(tracker, previous, context);
}

/** The rules whose findings can account for a pool's rise. */
export const WORKLOAD_SPEND_RULES = [
  "bytes-regression",
  "slot-regression",
  "run-frequency",
  "new-workload",
  "lost-reservation",
  "costly-job",
  "runaway-job",
  "resource-failure",
];
