// Finds a whole DAG, dbt run or service account that has not run when it always does.
import { z } from "zod";
import { type Calendar, formatTime } from "../../base/calendar.js";
import { sentences } from "../../base/text.js";
import { DAY, HOUR, MINUTE, WEEK, formatCount, isoTime, plural } from "../../base/units.js";
import { linksTo, pickJobIds } from "../../findings/links.js";
import { measures } from "../../findings/measures.js";
import { resolutionOf } from "../../findings/resolution.js";
import { causesOfPrincipal } from "../../findings/shared-cause.js";
import { activeHours, lastActiveHour } from "../../workloads/activity.js";
import type { Run } from "../../workloads/history/run.js";
import { findDueHour } from "../../workloads/schedule.js";
import type { Workload } from "../../workloads/workload.js";
import { type ScheduledWork, scheduleRule } from "../rule.js";
import { type ProblemReport, type TrackerContext, UNKNOWN } from "../tracker.js";

const MAX_NAMED = 5;

/** A time in which the work had no job. */
interface Silence {
  /** The end of its last hour with a job. */
  readonly fromMs: number;
  readonly dueMs: number;
  readonly untilMs: number;
  /** Only one of the work's runs has been silent, and its other jobs go on. */
  readonly isPartial?: boolean;
}

/** Whether the workload's own schedule has a run in the silence. One that had stopped before it does not count. */
function wasExpected(workload: Workload, { fromMs, dueMs, untilMs }: Silence, calendar: Calendar): boolean {
  const { latest, schedule } = workload;
  if (latest.lastMs >= fromMs) return false;
  if (latest.unaudited) return true;
  const overdueMs = latest.lastMs + schedule.msUntil("overdue");
  if (workload.ref().kind !== "pipeline" || overdueMs < fromMs) return false;
  const ranThenLastWeek = workload.days().some(({ day }) => day === calendar.dayOf(dueMs - 1) - 7);
  return untilMs >= (ranThenLastWeek ? latest.lastMs + schedule.msUntil("missed") : overdueMs);
}

/** The workloads that missed a run, and whose tables nothing else has written since, as after a rename. */
function findStopped(work: ScheduledWork, silence: Silence, { pools, calendar }: TrackerContext<unknown>): Workload[] {
  const all = pools.projectOf(work.ref)?.workloads() ?? [];
  const written = new Set(
    all.flatMap(
      ({ workload, history }) => (history && history.latest.lastMs >= silence.fromMs && workload.writes) || [],
    ),
  );
  return work
    .workloads()
    .filter(
      (workload) => wasExpected(workload, silence, calendar) && !written.has(workload.latest.identity.writes ?? ""),
    );
}

/** The silence since the work's last job, once that has gone on for longer than its schedule allows. */
function findSilence(work: ScheduledWork, graceHours: number): Silence | undefined {
  const { activity, knownUntilMs: untilMs } = work;
  const lastHour = lastActiveHour(activity);
  if (untilMs < (lastHour + 1 + graceHours) * HOUR) return undefined;
  // It may have run in an hour that could only be totalled, so the job that counts is the one due after that.
  const unseenHour = work.lastUnseenHour() ?? lastHour;
  const due = findDueHour([...activeHours(activity), ...(unseenHour > lastHour ? [unseenHour] : [])]);
  if (!due || untilMs < (due.dueHour + Math.max(graceHours, 2 * due.jitterHours)) * HOUR) return undefined;
  return { fromMs: (lastHour + 1) * HOUR, dueMs: (due.dueHour + 1) * HOUR, untilMs };
}

/** Jobs that are further apart than this belong to different runs. */
const RUN_GAP_MS = 30 * MINUTE;
/** A missed run is looked for this long after its grace, which covers a cycle of one day. */
const SEARCHED_HOURS = 48;
/** Five weeks of nightly runs. */
const RECENT_RUNS = 36;

const startOf = ({ endMs, elapsedMs = 0 }: Run) => endMs - elapsedMs;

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

/** The silences of whole runs that last ran after `afterMs`, whatever else their account runs. A DAG is only one run. */
function findMissedRuns(work: ScheduledWork, graceHours: number, afterMs: number): Silence[] {
  const { activity, knownUntilMs: untilMs } = work;
  if (activity.isDag) return [];
  const active = new Set(activeHours(activity));
  const lastHour = Math.floor(untilMs / HOUR - graceHours);
  const isEmptyNow = (hour: number) => hour <= lastHour && hour > lastHour - SEARCHED_HOURS && !active.has(hour);
  // Most work fills the same hours as last week, and this is quicker to see than its workloads.
  if (![...active].some((hour) => isEmptyNow(hour + WEEK / HOUR))) return [];
  const sinceMs = Math.max(afterMs, untilMs - WEEK - 3 * DAY, ((work.lastUnseenHour() ?? 0) + 1) * HOUR);
  const all = work.workloads();
  const idle = all.filter(
    ({ latest, schedule }) => latest.lastMs >= sinceMs && untilMs >= latest.lastMs + schedule.msUntil("missed"),
  );
  return groupByLastRun(idle).flatMap(({ members, startMs, endMs }) => {
    const wasInRun = (run: Run) => run.endMs >= startMs - RUN_GAP_MS && startOf(run) <= endMs + RUN_GAP_MS;
    const goesOn = (other: Workload) => other.latest.lastMs > endMs && other.runs(RECENT_RUNS).some(wasInRun);
    if (members.length < 2 || all.some(goesOn)) return [];
    const hours = members.flatMap((one) => one.runs(RECENT_RUNS).map((run) => Math.floor(run.endMs / HOUR)));
    const due = findDueHour([...new Set(hours)].sort((a, b) => a - b));
    if (!due || !isEmptyNow(due.dueHour) || untilMs < (due.dueHour + 2 * due.jitterHours) * HOUR) return [];
    return { fromMs: endMs + 1, dueMs: (due.dueHour + 1) * HOUR, untilMs, isPartial: true };
  });
}

function report(
  work: ScheduledWork,
  stopped: readonly Workload[],
  { dueMs, isPartial }: Silence,
  { calendar, nowMs }: TrackerContext<unknown>,
): ProblemReport {
  const { ref, activity } = work;
  const last = stopped.reduce((a, b) => (b.latest.lastMs > a.latest.lastMs ? b : a));
  const pipelines = stopped.filter(({ latest }) => !latest.unaudited).map((workload) => workload.ref().name);
  const more = pipelines.length > MAX_NAMED ? `, and ${formatCount(pipelines.length - MAX_NAMED)} more` : "";
  const jobId = last.runs(1)[0]?.jobId;
  return {
    // One model that stops by itself has usually been retired.
    severity: pipelines.length === 1 && !activity.isDag ? "info" : "critical",
    title: `${isPartial ? `${formatCount(stopped.length)} ` : ""}${ref.name} ${activity.isDag ? "has" : "have"} not run since ${formatTime(last.latest.lastMs, calendar)}`,
    summary: sentences(
      `Going by earlier weeks, a job was due by ${formatTime(dueMs, calendar)}.`,
      pipelines.length > 0 &&
        `${plural(pipelines.length, "workload has", "workloads have")} stopped: ${pipelines
          .sort()
          .slice(0, MAX_NAMED)
          .map((name) => `\`${name}\``)
          .join(", ")}${more}.`,
    ),
    explanation: `BigQuery has received no job from ${isPartial ? "that run" : "it"}, so the cause is in the scheduler or before it.`,
    jobIds: pickJobIds([jobId]),
    links: linksTo(ref, { "Last job": jobId }),
    evidence: {
      measures: measures({ workloads: [pipelines.length, "count"], late: [nowMs - dueMs, "ms"] }),
      onsetAt: isoTime(dueMs),
      sharedCauses: causesOfPrincipal(ref.principal, "stopped"),
    },
    impact: { slotMsPerWeek: null, usdPerWeek: null, delayMsPerRun: nowMs - dueMs, recurring: false, failed: false },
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

export const missedSchedule = scheduleRule({
  id: "missed-schedule",
  summary: "A whole DAG, dbt run or service account has not run when it always does.",
  needs: [["labels", "user_email"]],
  options: z.object({
    graceHours: z.number().min(1).default(3).describe("How long after its usual hour it counts as missed."),
  }),
  assess(work, previous, context) {
    const { fromMs = 0, dueMs = 0, untilMs = 0, count = 0 } = previous?.state.numbers ?? {};
    const isOpen = previous?.finding.status === "open";
    const lastMs = lastActiveHour(work.activity) * HOUR;
    const hasRunSince = lastMs >= fromMs;
    // An account can have several schedules, so one job does not show that the stopped one is back.
    if (isOpen && hasRunSince && findStopped(work, { fromMs, dueMs, untilMs }, context).length <= count / 2) {
      return { kind: "recovered", resolution: resolutionOf({ lead: "It runs again." }) };
    }
    const { graceHours } = context.options;
    const whole = isOpen || hasRunSince ? findSilence(work, graceHours) : undefined;
    const [largest] = (whole ? [whole] : findMissedRuns(work, graceHours, fromMs))
      .map((silence) => ({ silence, stopped: findStopped(work, silence, context) }))
      .sort((a, b) => b.stopped.length - a.stopped.length);
    if (!largest || largest.stopped.length <= (isOpen && hasRunSince ? count : 0)) return UNKNOWN;
    const { silence, stopped } = largest;
    return {
      kind: "present",
      report: report(work, stopped, silence, context),
      size: stopped.length,
      state: {
        numbers: { fromMs: silence.fromMs, dueMs: silence.dueMs, untilMs: silence.untilMs, count: stopped.length },
      },
    };
  },
});
