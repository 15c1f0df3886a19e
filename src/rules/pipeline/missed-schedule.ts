// Finds a whole DAG, dbt run or service account that has not run when it always does.
import { z } from "zod";
import { type Calendar, WEEKLY, formatTime } from "../../base/calendar.js";
import { sentences } from "../../base/text.js";
import { DAY, HOUR, MINUTE, WEEK, formatCount, isoTime, plural } from "../../base/units.js";
import { HOLIDAY_NOTE, findMissing, mayBeHoliday } from "../../detection/missing.js";
import type { Finding } from "../../findings/finding.js";
import { impactOf } from "../../findings/impact.js";
import { linksTo, pickJobIds } from "../../findings/links.js";
import { measures } from "../../findings/measures.js";
import { resolutionOf } from "../../findings/resolution.js";
import { causesOfPrincipal } from "../../findings/shared-cause.js";
import { NO_COST } from "../../usage/cost.js";
import { type Run, startOf } from "../../workloads/history/run.js";
import { lastHourMsOf, listHoursMs } from "../../workloads/hour-set.js";
import { hasSameText } from "../../workloads/similar.js";
import { shortenTable } from "../../workloads/tables.js";
import type { Workload } from "../../workloads/workload.js";
import { type ScheduledWork, scheduleRule } from "../rule.js";
import { type ProblemReport, type TrackerContext, UNKNOWN } from "../tracker.js";

const MAX_NAMED = 5;
/** The later tables of a run are built from the first. */
const MAX_TABLES = 50;

/** A time in which the work had no job. */
interface Gap {
  /** The end of its last hour with a job. */
  readonly fromMs: number;
  readonly dueMs: number;
  readonly untilMs: number;
  /** Only one of the work's runs is missing, and its other jobs go on. */
  readonly isPartial?: boolean;
}

/** Whether the workload's own schedule has a run in the gap. One that had stopped before it does not count. */
function wasExpected(workload: Workload, { fromMs, dueMs, untilMs }: Gap, calendar: Calendar): boolean {
  const { latest, schedule } = workload;
  if (latest.lastMs >= fromMs) return false;

  const overdueMs = latest.lastMs + schedule.msUntil("overdue");
  if (workload.ref().kind !== "pipeline" || overdueMs < fromMs) return false;
  // The exact daily totals are surer of a frequent workload than its sampled runs are.
  const ranThenLastWeek = workload.days().some(({ day }) => day === WEEKLY.dayBefore(calendar.dayOf(dueMs - 1)));
  return untilMs >= (ranThenLastWeek ? latest.lastMs + schedule.msUntil("missed") : overdueMs);
}

/** A renamed task runs the same SQL. Its table can have a new name in each run, and some tasks write none. */
const isRenameOf = ({ latest: old }: Workload, { latest: { identity }, firstMs }: Workload) =>
  firstMs > old.lastMs &&
  identity.principal === old.identity.principal &&
  identity.tool === old.identity.tool &&
  hasSameText(old.identity, identity);

/** The workloads that missed a run, and whose work nothing else has done since, as after a rename. */
function findStopped(work: ScheduledWork, gap: Gap, { pools, calendar }: TrackerContext<unknown>): Workload[] {
  const all = pools.projectOf(work.ref)?.workloads() ?? [];
  const ran = all.flatMap(({ history }) => (history && history.latest.lastMs >= gap.fromMs ? history : []));
  const written = new Set(ran.flatMap(({ latest }) => latest.tables.writes ?? []));
  return work
    .workloads()
    .filter((workload) => wasExpected(workload, gap, calendar) && !written.has(workload.latest.tables.writes ?? ""))
    .filter((workload) => !ran.some((other) => isRenameOf(workload, other)));
}

/** The gap since the work's last job, once that has gone on for longer than its schedule allows. */
function findGap(work: ScheduledWork, graceMs: number): Gap | undefined {
  const { activity, knownUntilMs: untilMs } = work;
  const fromMs = lastHourMsOf(activity) + HOUR;
  if (untilMs < fromMs + graceMs) return undefined;
  // It may have run in an hour that could only be totalled, so the job that counts is the one due after that.
  const due = findMissing(
    [...listHoursMs(activity), Math.max(fromMs - HOUR, work.lastUnseenHourMs())],
    untilMs,
    graceMs,
  );
  return due && { fromMs, dueMs: due.hourMs + HOUR, untilMs };
}

/** Jobs that are further apart than this belong to different runs. */
const RUN_GAP_MS = 30 * MINUTE;
/** A missed run is looked for this long after its grace, which covers a cycle of one day. */
const SEARCHED_MS = 2 * DAY;
/** Five weeks of nightly runs. */
const RECENT_RUNS = 36;

/** Splits workloads into the runs that their last jobs were part of. */
function groupByLastRun(workloads: readonly Workload[]) {
  const jobs = workloads.flatMap((workload) => workload.runs(1).map((run) => ({ workload, startMs: startOf(run) })));
  const groups: { members: Workload[]; startMs: number; endMs: number }[] = [];
  for (const { workload, startMs } of jobs.sort((a, b) => a.startMs - b.startMs)) {
    let group = groups.at(-1);
    if (!group || startMs > group.endMs + RUN_GAP_MS) groups.push((group = { members: [], startMs, endMs: 0 }));
    group.members.push(workload);
    group.endMs = Math.max(group.endMs, workload.latest.lastMs);
  }
  return groups;
}

/** The gaps of whole runs that last ran after `afterMs`, whatever else their account runs. A DAG is only one run. */
function findMissedRuns(work: ScheduledWork, graceMs: number, afterMs: number): Gap[] {
  const { activity, knownUntilMs: untilMs } = work;
  if (activity.isDag) return [];
  const active = new Set(listHoursMs(activity));
  const isEmptyNow = (hourMs: number) =>
    hourMs <= untilMs - graceMs && hourMs > untilMs - graceMs - SEARCHED_MS && !active.has(hourMs);
  // Most work fills the same hours as last week, and this is quicker to see than its workloads.
  if (![...active].some((hourMs) => isEmptyNow(hourMs + WEEK))) return [];

  const sinceMs = Math.max(afterMs, untilMs - WEEK - 3 * DAY, work.lastUnseenHourMs() + HOUR);
  const all = work.workloads();
  const idle = all.filter(
    ({ latest, schedule }) => latest.lastMs >= sinceMs && untilMs >= latest.lastMs + schedule.msUntil("missed"),
  );
  return groupByLastRun(idle).flatMap(({ members, startMs, endMs }) => {
    const wasInRun = (run: Run) => run.endMs >= startMs - RUN_GAP_MS && startOf(run) <= endMs + RUN_GAP_MS;
    const goesOn = (other: Workload) => other.latest.lastMs > endMs && other.runs(RECENT_RUNS).some(wasInRun);
    if (members.length < 2 || all.some(goesOn)) return [];
    const due = findMissing(
      members.flatMap((one) => one.runs(RECENT_RUNS).map((run) => run.endMs)),
      untilMs,
      graceMs,
    );
    return due && isEmptyNow(due.hourMs)
      ? { fromMs: endMs + 1, dueMs: due.hourMs + HOUR, untilMs, isPartial: true }
      : [];
  });
}

function report(
  work: ScheduledWork,
  stopped: readonly Workload[],
  { dueMs, isPartial }: Gap,
  { calendar, nowMs, options }: TrackerContext<{ graceHours: number }>,
): ProblemReport {
  const { ref, activity } = work;
  const last = stopped.reduce((a, b) => (b.latest.lastMs > a.latest.lastMs ? b : a));
  const pipelines = stopped.map((workload) => workload.ref().name);
  const isOneTransfer = stopped.length === 1 && last.ref().jobType !== undefined && !activity.isDag;
  const who = isOneTransfer
    ? `${last.ref().name} has`
    : `${isPartial ? `${formatCount(stopped.length)} ` : ""}${ref.name} ${activity.isDag ? "has" : "have"}`;
  const first = stopped.toSorted((a, b) => a.latest.lastMs - b.latest.lastMs);
  const more = pipelines.length > MAX_NAMED ? `, and ${formatCount(pipelines.length - MAX_NAMED)} more` : "";
  const jobId = last.runs(1)[0]?.jobId;
  const timesMs = stopped.flatMap((one) => one.runs().map(({ endMs }) => endMs));
  const isHoliday = mayBeHoliday(timesMs, dueMs, work.knownUntilMs - dueMs - options.graceHours * HOUR, calendar);
  return {
    // One model that stops by itself has usually been retired.
    severity: pipelines.length === 1 && !activity.isDag && !isOneTransfer ? "info" : isHoliday ? "warning" : "critical",
    title: `${who} not run since ${formatTime(last.latest.lastMs, calendar)}`,
    summary: sentences(
      `Going by earlier weeks, a job was due by ${formatTime(dueMs, calendar)}.`,
      isOneTransfer
        ? `It is run by ${ref.principal ?? "an unknown principal"}.`
        : `${plural(pipelines.length, "workload has", "workloads have")} stopped: ${pipelines
            .sort()
            .slice(0, MAX_NAMED)
            .map((name) => `\`${name}\``)
            .join(", ")}${more}.`,
      isHoliday && HOLIDAY_NOTE,
    ),
    explanation: `BigQuery has received no job from ${isPartial ? "that run" : "it"}, so the cause is in the scheduler or before it.`,
    jobIds: pickJobIds([jobId]),
    links: linksTo(ref, { "Last job": jobId }),
    evidence: {
      measures: measures({ workloads: [pipelines.length, "count"], late: [nowMs - dueMs, "ms"] }),
      onsetAt: isoTime(dueMs),
      tableChange: "missing",
      tablesWritten: [...new Set(first.flatMap(({ latest }) => latest.tables.writes ?? []))].slice(0, MAX_TABLES),
      sharedCauses: causesOfPrincipal(ref.principal, "stopped"),
    },
    impact: impactOf(NO_COST, { recurring: false, delayMs: nowMs - dueMs }),
    fixes: [
      {
        title: "Check the scheduler",
        detail:
          "Look for a paused DAG or transfer, a scheduler that is down, an expired key, or a sensor that waits for an upstream " +
          "task. If it was retired on purpose, this finding expires in eight days.",
      },
    ],
    lastSeenAt: isoTime(last.latest.lastMs),
  };
}

/** One stopped job is known by its table. */
function nameStopped({ workload, evidence: { measures, tablesWritten = [] } }: Finding): string {
  const [table] = measures.workloads?.value === 1 && !workload.labels["airflow-dag"] ? tablesWritten : [];
  return table ? `the job that writes ${shortenTable(table, workload.project)}` : workload.name;
}

export const missedSchedule = scheduleRule({
  id: "missed-schedule",
  summary: "A whole DAG, dbt run or service account has not run when it always does.",
  pastTense: "missed its schedule",
  needs: [["labels", "user_email", "query"]],
  options: z.object({
    graceHours: z.number().min(1).default(3).describe("How long after its usual hour it counts as missed."),
  }),
  /** The gap that was reported, and how many workloads had stopped in it. */
  state: z.object({ fromMs: z.number(), dueMs: z.number(), untilMs: z.number(), count: z.number() }),
  assess(work, previous, context) {
    const { fromMs = 0, dueMs = 0, untilMs = 0, count = 0 } = previous?.state ?? {};
    const isOpen = previous?.finding.status === "open";
    const hasRunSince = lastHourMsOf(work.activity) >= fromMs;
    // An account can have several schedules, so one job does not show that the stopped one is back.
    if (isOpen && hasRunSince && findStopped(work, { fromMs, dueMs, untilMs }, context).length <= count / 2) {
      return {
        kind: "recovered",
        resolution: resolutionOf({
          title: `Running again: ${nameStopped(previous.finding)}`,
          lead: `Its run was due by ${formatTime(dueMs, context.calendar)}, and its jobs have resumed.`,
        }),
      };
    }
    const graceMs = context.options.graceHours * HOUR;
    const whole = isOpen || hasRunSince ? findGap(work, graceMs) : undefined;
    // What may have been a holiday is judged again, since it becomes critical if it goes on.
    const doubted =
      isOpen && previous.finding.severity === "warning" ? [{ fromMs, dueMs, untilMs, isPartial: true }] : [];
    const [largest] = (whole ? [whole] : [...findMissedRuns(work, graceMs, fromMs), ...doubted])
      .map((gap) => ({ gap, stopped: findStopped(work, gap, context) }))
      .sort((a, b) => b.stopped.length - a.stopped.length);
    if (!largest || largest.stopped.length <= (isOpen && hasRunSince ? count - doubted.length : 0)) return UNKNOWN;
    const { gap, stopped } = largest;
    return {
      kind: "present",
      report: report(work, stopped, gap, context),
      size: stopped.length,
      state: { fromMs: gap.fromMs, dueMs: gap.dueMs, untilMs: gap.untilMs, count: stopped.length },
    };
  },
});
