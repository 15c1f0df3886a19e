// Finds a recurring workload that is costly from its first run.
import { z } from "zod";
import { formatDay, startOfDay, turnOfMonth } from "../../base/calendar.js";
import { medianOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { DAY, HOUR, WEEK, formatBytes, formatNumber, formatUsd, isoTime, plural } from "../../base/units.js";
import { impactOf } from "../../findings/impact.js";
import { linksTo, pickJobIds } from "../../findings/links.js";
import { measures } from "../../findings/measures.js";
import { acceptanceOf, resolutionOf } from "../../findings/resolution.js";
import { causesOfPrincipal } from "../../findings/shared-cause.js";
import { BUILD_INCREMENTALLY, FILTER_PARTITIONS, RUN_LESS_OFTEN, USE_CACHE } from "../../fixes/spend.js";
import { listTables } from "../../job/plan/index.js";
import { maskSql } from "../../job/sql-text.js";
import { type Cost, NO_COST, costSchema, meanCost, scaleCost, sumCosts } from "../../usage/cost.js";
import { countRuns, sumTotals } from "../../workloads/history/totals.js";
import type { Workload } from "../../workloads/workload.js";
import { share } from "../options.js";
import { workloadRule } from "../rule.js";
import {
  type Assessment,
  type Present,
  type Previous,
  type ProblemReport,
  type TrackerContext,
  UNKNOWN,
  suppress,
} from "../tracker.js";
import { type CostContext, MANY_RUNS, projectDay, readWorkloadDays, resolveDailyCost } from "./days.js";
import { type Floor, floorOptions, reachesFloor } from "./floor.js";
import { findReplaced } from "./replaced.js";

/** With less history than this before it, a workload may be an old weekly one. */
const MIN_HISTORY_DAYS = 7;
/** This covers a weekend, so it is enough for a workload that has since run on as many days in a row. */
const MIN_DAILY_HISTORY_DAYS = 3;
/** Long enough for a weekly workload to run twice. */
const NEW_MS = 15 * DAY;
const OPEN_DAYS = 28;
const LONGEST_MONTH_DAYS = 31;

const state = z.object({
  /** What a day cost when it was last reported, and whether that was projected. */
  day: costSchema,
  projected: z.boolean(),
  /** The day on which it came back, after its finding had closed. */
  returnDay: z.number().optional(),
});
type State = z.output<typeof state>;

interface Estimate {
  /** What a day costs on average. */
  readonly day: Cost;
  /** It goes by the rate of a few hours, which may not hold for a whole day. */
  readonly projected: boolean;
}

/** Undefined until its schedule is plain. `returnDay` is the day on which it came back, after its finding had closed. */
function estimateDay(workload: Workload, context: CostContext, returnDay?: number): Estimate | undefined {
  const days = readWorkloadDays(workload, context);
  const firstDay = returnDay ?? context.calendar.dayOf(workload.firstMs);
  const runs = countRuns(sumTotals(workload.days().flatMap(({ day, totals }) => (day >= firstDay ? totals : []))));
  const lastDay = context.calendar.dayOf(workload.latest.lastMs);
  const early = lastDay <= firstDay + 1 && (workload.latest.identity.scheduled || runs >= MANY_RUNS);
  const projected = early ? projectDay(workload, firstDay, runs, context) : undefined;
  if (projected) return { day: projected, projected: true };
  // The schedule's rate is that of the last week, which would count the pause before a return.
  const perWeek =
    returnDay !== undefined && lastDay - returnDay < 7
      ? 7 * meanCost(days.between(returnDay, lastDay)).runs
      : workload.schedule.runsPerWeek();
  if (!perWeek || workload.ref().kind !== "pipeline" || workload.latest.lastMs - workload.firstMs < 20 * HOUR)
    return undefined;
  // The first run of an incremental model is a full build, so it is left out.
  const later = sumCosts(days.between(Math.max(firstDay + 1, lastDay - 6), lastDay + 1));
  return later.runs > 0 ? { day: scaleCost(later, perWeek / 7 / later.runs), projected: false } : undefined;
}

const rebuildsTable = ({ latest }: Workload) =>
  /^\s*create\s+or\s+replace\s+table\b/i.test(maskSql(latest.identity.text ?? "").masked);

/** Where the cost of a run comes from, as far as its jobs show. */
function describeReads(workload: Workload): string | null {
  const runs = workload.runs(10);
  const tables = workload.latest.tables.reads;
  const bytes = medianOf(runs, (run) => run.onDemandBytes ?? run.bytesProcessed);
  if (!bytes) return null;
  const rebuilds = rebuildsTable(workload);
  return `Each run reads ${formatBytes(bytes)}${tables.length > 0 ? ` from ${listTables(tables)}` : ""}${rebuilds ? ", and builds its whole table again" : ""}.`;
}

/** Whether enough was read before its first run to know that it did not run then. */
function hasEnoughHistory(workload: Workload, knownDays: number): boolean {
  const days = workload.days();
  const inARow = (days.at(-1)?.day ?? 0) - (days.at(-MIN_DAILY_HISTORY_DAYS)?.day ?? NaN) < MIN_DAILY_HISTORY_DAYS;
  return knownDays >= (inARow ? MIN_DAILY_HISTORY_DAYS : MIN_HISTORY_DAYS);
}

function present(
  workload: Workload,
  { day, projected }: Estimate,
  { calendar, pools }: TrackerContext<unknown>,
  returnDay?: number,
): Present<State> {
  // It is known to recur, even if it has not yet run for long enough to count as a pipeline elsewhere.
  const ref = { ...workload.ref(), kind: "pipeline" as const };
  const firstDay = calendar.dayOf(workload.firstMs);
  const knownDays = firstDay - (pools.projectOf(ref)?.firstDay() ?? firstDay);
  const jobIds = pickJobIds(
    workload
      .runs(10)
      .map(({ jobId }) => jobId)
      .reverse(),
  );
  const often = day.runs > 4;
  const mayBeMonthly = knownDays < LONGEST_MONTH_DAYS && workload.latest.lastMs - workload.firstMs < WEEK;
  const report: ProblemReport = {
    title: `${ref.name} is ${returnDay === undefined ? "new" : "back"} since ${formatDay(returnDay ?? firstDay)}, and costs ${formatUsd(day.usd)} a day`,
    summary: sentences(
      `${formatNumber(day.runs)} ${formatNumber(day.runs) === "1" ? "run" : "runs"} a day at ${formatUsd(scaleCost(day, 1 / day.runs).usd)} each${ref.principal ? `, by ${ref.principal}` : ""}.`,
      projected && "That is a whole day at the rate of the last two hours.",
      returnDay === undefined
        ? knownDays > 0 &&
            `It did not run in the ${plural(knownDays, "day")} before.${mayBeMonthly ? " No more was read, so it may be monthly." : ""}`
        : `It was new on ${formatDay(firstDay)}.`,
    ),
    explanation: describeReads(workload),
    workload: ref,
    jobIds,
    links: linksTo(ref, { "Latest job": jobIds[0] }),
    evidence: {
      measures: measures({ runsPerDay: [day.runs, "count"], costPerDay: [day.usd, "usd"] }),
      onsetAt: isoTime(returnDay === undefined ? workload.firstMs : startOfDay(returnDay, calendar)),
      sharedCauses: causesOfPrincipal(ref.principal, "new"),
    },
    impact: impactOf(scaleCost(day, 7), { recurring: true }),
    fixes: [
      ...(often ? [RUN_LESS_OFTEN] : []),
      ...(rebuildsTable(workload) ? [BUILD_INCREMENTALLY] : []),
      FILTER_PARTITIONS,
      ...(often && !ref.writes ? [USE_CACHE] : []),
    ],
    lastSeenAt: isoTime(workload.latest.lastMs),
  };

  return { kind: "present", report, size: day.usd, state: { day, projected, returnDay } };
}

function follow(workload: Workload, { state }: Previous<State>, context: TrackerContext<unknown>): Assessment<State> {
  const { nowMs, acceptedSinceMs } = context;
  const { schedule, latest } = workload;
  const { day: was = NO_COST, projected: wasProjected, returnDay } = state ?? {};
  const firstMs = returnDay === undefined ? workload.firstMs : startOfDay(returnDay, context.calendar);

  if (acceptedSinceMs > 0) return { kind: "recovered", resolution: acceptanceOf(acceptedSinceMs) };
  // Three days also cover a weekend.
  if (nowMs - latest.lastMs > Math.max(3 * DAY, schedule.msUntil("overdue"))) {
    const lead = "It no longer runs.";
    // It may have been a backfill, whose end saves nothing.
    return {
      kind: "recovered",
      resolution: wasProjected
        ? resolutionOf({ lead })
        : resolveDailyCost(lead, was, NO_COST, Math.ceil((latest.lastMs - firstMs) / DAY)),
    };
  }
  const estimate = nowMs - latest.lastMs < DAY ? estimateDay(workload, context, returnDay) : undefined;
  if (estimate && wasProjected) return present(workload, estimate, context, returnDay);
  const days = readWorkloadDays(workload, context);
  const lastRunDays = workload
    .days()
    .filter(({ day }) => day <= days.lastWholeDay && day > context.calendar.dayOf(firstMs))
    .slice(-3);
  const lately = lastRunDays.map(({ day }) => days.on(day));
  if (lately.length === 3 && lately.every((day) => day.usd < was.usd / 2)) {
    return {
      kind: "recovered",
      resolution: resolveDailyCost(
        "It costs under half of what it did.",
        was,
        meanCost(lately),
        (lastRunDays[0]?.day ?? 0) - context.calendar.dayOf(firstMs),
      ),
    };
  }
  if (nowMs - firstMs > OPEN_DAYS * DAY) {
    return {
      kind: "recovered",
      resolution: resolutionOf({ lead: `It has run for ${OPEN_DAYS} days, and is no longer new.` }, "accepted"),
    };
  }
  // While it looks cheaper but has not shown that for long enough, the finding keeps its figures.
  const cheaper = !estimate || [estimate.day, ...lately].some((day) => day.usd < was.usd / 2);
  return cheaper ? UNKNOWN : present(workload, estimate, context, returnDay);
}

/** No other rule sees such a return, since the costly days before it are the workload's only baseline. */
function findReturn(
  workload: Workload,
  { finding, state }: Previous<State>,
  context: TrackerContext<Floor>,
): Assessment<State> {
  if (!finding.closedAt || finding.resolution?.reason === "accepted" || context.acceptedSinceMs > 0) return UNKNOWN;
  const closedDay = context.calendar.dayOf(Date.parse(finding.closedAt));
  const half = (state?.day ?? NO_COST).usd / 2;
  const days = readWorkloadDays(workload, context);
  const runDays = workload.days().flatMap(({ day }) => (day >= closedDay ? day : []));
  const returnDay = runDays[runDays.findLastIndex((day) => day < days.today && days.on(day).usd < half) + 1];
  if (returnDay === undefined || sumCosts(days.between(returnDay, days.today + 1)).usd < half / 2) return UNKNOWN;
  const estimate = estimateDay(workload, context, returnDay);
  // What only ever ran for some hours may be a backfill that is repeated, so it must now last into a second day.
  if (!estimate || (state?.projected && returnDay >= days.today)) return UNKNOWN;
  const isCostly = estimate.day.usd >= half && reachesFloor(scaleCost(estimate.day, 7), context.options);
  if (!isCostly) return UNKNOWN;
  const assessment = present(workload, estimate, context, returnDay);
  // Its cost was first judged from its second day.
  const isAtTurn = [workload.firstMs + DAY, workload.latest.lastMs].every((ms) =>
    turnOfMonth(context.calendar.dayOf(ms)),
  );
  const reason = "It was new at a turn of the month and is back at another, as a monthly close is.";
  const wasBrief = Date.parse(finding.closedAt) - workload.firstMs < 2 * WEEK;
  return isAtTurn && wasBrief ? suppress(assessment, { name: "monthly-pattern", reason }) : assessment;
}

export const newWorkload = workloadRule({
  id: "new-workload",
  summary: "A new recurring workload is costly from its first run.",
  pastTense: "was new and costly",
  productionOnly: true,
  needs: [
    ["total_slot_ms", "total_bytes_billed"],
    ["query", "query_info", "query_hash", "labels", "destination_table"],
  ],
  explains: ["costly-job"],
  options: z.object({
    ...floorOptions("cost in a week", 50, 100),
    minShare: share(0.02, "The least share of its project's usual week."),
  }),
  asksWhenIdle: true,
  state,
  assess(workload, previous, context) {
    if (previous) return (previous.finding.status === "open" ? follow : findReturn)(workload, previous, context);
    const { nowMs, calendar, pools, options, acceptedSinceMs } = context;
    const { firstMs, latest } = workload;
    if (nowMs - firstMs > NEW_MS || latest.lastMs - firstMs < HOUR || acceptedSinceMs > 0) return UNKNOWN;
    const project = pools.projectOf(workload.ref());
    if (!project || !hasEnoughHistory(workload, calendar.dayOf(firstMs) - project.firstDay())) return UNKNOWN;
    const estimate = estimateDay(workload, context);
    if (!estimate) return UNKNOWN;
    const { day } = estimate;
    const [week, usual] = [scaleCost(day, 7), project.usualWeek()];
    const stands =
      week.listSlotMs > 0 ? week.slotMs >= options.minShare * usual.slotMs : week.usd >= options.minShare * usual.usd;
    if (!stands || !reachesFloor(week, options)) return UNKNOWN;
    const assessment = present(workload, estimate, context);
    if (workload.failures())
      return suppress(assessment, { name: "failing", reason: "It is failing, so its cost is not yet known." });
    const replaced = findReplaced(workload, day, context);
    if (!replaced) return assessment;
    const reason = `It took the place of ${replaced}, as a renamed workload does.`;
    return suppress(assessment, { name: "renamed", reason });
  },
});
