// Finds a table that is read though its usual write has not come, and reports the first late table upstream.
import { z } from "zod";
import { formatTime } from "../../base/calendar.js";
import { append } from "../../base/collections.js";
import { sentences } from "../../base/text.js";
import { DAY, HOUR, WEEK, isoTime } from "../../base/units.js";
import { HOLIDAY_NOTE, mayBeHoliday } from "../../detection/missing.js";
import type { Finding } from "../../findings/finding.js";
import { tablesOf } from "../../findings/harm.js";
import { impactOf } from "../../findings/impact.js";
import { measures } from "../../findings/measures.js";
import { resolutionOf } from "../../findings/resolution.js";
import { lateTablesOf } from "../../findings/shared-cause.js";
import {
  type EarlyRun,
  type WriteGap,
  dueMsOf,
  findEarlyRun,
  findOrigin,
  gapAt,
  usuallyHasInput,
} from "../../tables/freshness.js";
import {
  type GraphStep,
  type Table,
  countQueryHours,
  isOnTimer,
  isPipeline,
  listWriteTimes,
  mainWriterOf,
  runsUnattended,
  walk,
} from "../../tables/table.js";
import { NO_COST } from "../../usage/cost.js";
import { REPLACEABLE_MS } from "../../workloads/history/history.js";
import { listHoursMs } from "../../workloads/hour-set.js";
import { type TablesView, type WatchedTable, tableRule } from "../rule.js";
import { type Present, type ProblemReport, UNKNOWN, suppress } from "../tracker.js";
import { describeCause, linkToLastRun, listNames, nameOf } from "./words.js";

const options = z.object({
  graceHours: z
    .number()
    .min(1)
    .default(3)
    .describe("How long after its usual hour a table that is read counts as stale."),
});
type Options = z.output<typeof options>;

/** A read of a table that was not fresh. That is the origin of the delay, or a table downstream of it. */
interface StaleRead {
  readonly origin: WriteGap;
  readonly table: Table;
  /** Set when a pipeline built its table from the old data, and will not run again soon. */
  readonly early?: EarlyRun;
}

/** People look into a retired table now and then. Queries in this many hours of a day show that they rely on it. */
const MIN_QUERY_HOURS = 5;

const isDashboard = ({ statement: { identity }, targets }: GraphStep) =>
  identity.tool !== undefined && !identity.scheduled && targets.length === 0;

function isStillRead(table: Table, dueMs: number, nowMs: number): boolean {
  const isRegular = (reader: GraphStep) =>
    reader.statement.lastMs >= Math.max(dueMs, nowMs - WEEK) && (isPipeline(reader) || isDashboard(reader));
  return table.readers.some(isRegular) || countQueryHours(table, Math.max(dueMs, nowMs - DAY)) >= MIN_QUERY_HOURS;
}

/** Whether it was written in these hours of either of the last two weeks. This is far quicker to see than when it is due. */
const mayBeDue = ({ uses, writtenMs }: Table, nowMs: number) =>
  [WEEK, 2 * WEEK].some((agoMs) =>
    uses.some(({ writeHours }) => listHoursMs(writeHours, writtenMs + HOUR - agoMs, nowMs - agoMs).length > 0),
  );

function findOverdue(table: Table, view: TablesView<Options>): WriteGap | undefined {
  const { nowMs } = view;
  if (table.readMs < table.writtenMs + HOUR || !mayBeDue(table, Math.min(nowMs, table.readMs + HOUR))) return undefined;
  const gap = gapAt(table, nowMs);
  if (!gap?.due || !isStillRead(table, dueMsOf(gap), nowMs)) return undefined;
  const graceMs = (view.optionsOn(table)?.graceHours ?? Infinity) * HOUR;
  return nowMs >= gap.due.hourMs + Math.max(graceMs, 2 * gap.due.jitterMs) ? gap : undefined;
}

/** A step that runs again within hours mends its table by itself, so only the grace applies to that. */
const findEarlyRuns = (
  table: Table,
  readers: readonly GraphStep[],
  sinceMs: number,
  view: TablesView<Options>,
): EarlyRun[] =>
  readers.flatMap((step) => {
    const early =
      step.targets.length > 0 && step.statement.lastMs >= sinceMs ? findEarlyRun(step, table, view.nowMs) : undefined;
    if (!early || !runsUnattended(step) || !usuallyHasInput(early, view.calendar)) return [];
    const graceMs = (view.optionsOn(table)?.graceHours ?? Infinity) * HOUR;
    return step.workload().schedule.msUntil("missed") > 2 * graceMs ? early : [];
  });

function findStaleReads(view: TablesView<Options>): Map<Table, StaleRead[]> {
  const byOrigin = new Map<Table, [StaleRead, ...StaleRead[]]>();
  // An older run has been judged already, and matters again only to say whether its finding goes on.
  const followed = new Set([...view.open, ...walk(view.open, "outputs").keys()]);
  const used = [...view.graph.tables.values()].filter(({ uses }) => uses.some((use) => view.isInBatch(use)));
  const written = used.filter(
    ({ uses, writers }) =>
      uses.some((use) => use.writtenMs && view.isInBatch(use)) ||
      writers.some(({ statement }) => view.isInBatch(statement.identity)),
  );
  // A delay may begin in the batch's projects and reach any other. Further off, only the batch's own reads are new.
  const downstream = new Set([...followed, ...written, ...walk(written, "outputs").keys()]);
  for (const table of new Set([...used, ...downstream])) {
    if (table.writtenMs === 0 || table.readMs === 0 || !view.isKnown(table)) continue;
    const readers = table.readers.filter(
      ({ statement }) => downstream.has(table) || view.isInBatch(statement.identity),
    );
    const overdue = findOverdue(table, view);
    const reads = [
      ...(overdue ? [{ origin: findOrigin(overdue), table }] : []),
      ...findEarlyRuns(table, readers, followed.has(table) ? 0 : view.previousMs - REPLACEABLE_MS, view).map(
        (early) => ({
          origin: findOrigin(early.gap),
          table,
          early,
        }),
      ),
    ];
    for (const read of reads) append(byOrigin, read.origin.table, read);
  }
  return byOrigin;
}

function report(
  { table, ref, view }: WatchedTable<Options, unknown>,
  origin: WriteGap,
  reads: readonly StaleRead[],
): ProblemReport {
  const { calendar, nowMs } = view;
  const { fromMs, arrivedMs } = origin;
  const dueMs = Math.min(dueMsOf(origin), ...reads.map(({ early }) => early?.run.endMs ?? Infinity).slice(0, 100));
  const lateMs = Math.max(0, (arrivedMs ?? nowMs) - dueMs);
  const built = [...new Set(reads.flatMap(({ early }) => early?.step.targets ?? []))];
  const read = reads.flatMap((one) => (one.early ? [] : one.table));
  const time = (ms: number) => formatTime(ms, calendar);
  const graceMs = (view.optionsOn(table)?.graceHours ?? 0) * HOUR;
  const earlierMs = listWriteTimes(table).filter((ms) => ms <= fromMs);
  const isHoliday = mayBeHoliday(
    earlierMs,
    dueMsOf(origin),
    (arrivedMs ?? nowMs) - dueMsOf(origin) - graceMs,
    calendar,
  );
  return {
    severity: isHoliday ? "warning" : "critical",
    title: arrivedMs
      ? `${ref.name} was written late, on ${time(arrivedMs)}`
      : `${ref.name} has not been written since ${time(fromMs)}`,
    summary: sentences(
      `Going by earlier weeks, it was due by ${time(dueMs)}.`,
      built.length > 0 && `Built without its new data: ${listNames(built, ref)}.`,
      read.length > 0 &&
        (read.includes(table)
          ? "It has been read since."
          : `Read since, without its new data: ${listNames(read, ref)}.`),
      isHoliday && !arrivedMs && HOLIDAY_NOTE,
    ),
    explanation: describeCause(origin, ref, calendar),
    ...linkToLastRun(table, ref),
    evidence: {
      measures: measures({ late: [lateMs, "ms"], tablesBuilt: [built.length, "count"] }),
      tableChange: "missing",
      onsetAt: isoTime(dueMs),
      sharedCauses: lateTablesOf(ref.principal),
    },
    impact: impactOf(NO_COST, { recurring: false, delayMs: lateMs || undefined }),
    fixes: [
      arrivedMs
        ? {
            title: "Run what depends on it again",
            detail: `If it is often late, make that work wait for \`${nameOf(table, ref)}\`, and not for a time of day.`,
          }
        : {
            title: "Check what should have started its writer",
            detail:
              "Look for a file that has not arrived, a paused task, a run that stopped part-way, or a model that is no longer selected. " +
              "Then run what depends on it again. If the table was retired on purpose, move its readers.",
          },
    ],
    lastSeenAt: isoTime(arrivedMs ?? nowMs),
  };
}

/** A schedule that has been made sparser looks like an outage once. Its next gap is as long as the one before. */
function repeatsLastGap(
  { table, fromMs, arrivedMs }: WriteGap,
  reportedFromMs: number | undefined,
  nowMs: number,
): boolean {
  const beforeMs = listWriteTimes(table).findLast((ms) => ms < fromMs - HOUR) ?? fromMs;
  const followsReport = reportedFromMs !== undefined && reportedFromMs < fromMs;
  return (
    followsReport &&
    fromMs - beforeMs <= DAY + HOUR &&
    (arrivedMs ?? nowMs) - fromMs <= fromMs - beforeMs + HOUR &&
    nowMs - fromMs < DAY
  );
}

export const staleTable = tableRule({
  id: "stale-table",
  summary: "A table is read, or built upon, though its usual write has not come.",
  pastTense: "was stale",
  productionOnly: true,
  needs: [
    ["referenced_tables", "query"],
    ["destination_table", "query"],
  ],
  explainedBy: ["pipeline-failure", "resource-failure", "shuffle-pressure", "hung-job", "missed-schedule"],
  options,
  /** The last write before the gap that was reported. */
  state: z.object({ fromMs: z.number() }),
  select: findStaleReads,
  assess(watched, previous, context) {
    const { table, sign: reads = [], view } = watched;
    const isOpen = previous?.finding.status === "open";
    const origin = reads.map((read) => read.origin).sort((a, b) => a.fromMs - b.fromMs)[0];
    if (!origin) {
      if (!isOpen || table.writtenMs <= (previous.state?.fromMs ?? 0)) return UNKNOWN;
      const lead = `It was last written on ${formatTime(table.writtenMs, view.calendar)}, and no reader lacks its data any more.`;
      return { kind: "recovered", resolution: resolutionOf({ title: `Up to date again: ${watched.ref.name}`, lead }) };
    }
    const writer = mainWriterOf(table);
    // Loads that follow events come when they come, whatever the last weeks suggest.
    if (!isOpen && !(writer && isOnTimer(writer))) return UNKNOWN;
    const state = { fromMs: origin.fromMs };
    const problem: Present<typeof state> = { kind: "present", report: report(watched, origin, reads), size: 1, state };
    if (isOpen) return problem;

    const covers = (other: Finding) =>
      other.severity !== "info" &&
      other.status !== "expired" &&
      (other.impact.failed || other.evidence.tableChange) &&
      Date.parse(other.closedAt ?? isoTime(view.nowMs)) >= (origin.due?.hourMs ?? 0) &&
      tablesOf(other, view.graph).includes(table);
    if (context.explainers().some(covers))
      return suppress(problem, { name: "explained", reason: "A finding on its writer says why." });
    // A failure is reported once its retries have had their time.
    const isRetried =
      !origin.arrivedMs && reads.every(({ early }) => early) && table.writers.some((one) => one.workload().failures());
    if (isRetried) return UNKNOWN;
    return repeatsLastGap(origin, previous?.state?.fromMs, view.nowMs)
      ? suppress(problem, {
          name: "new-schedule",
          reason: "It waited as long before its last write, so it may now run less often.",
        })
      : problem;
  },
});
