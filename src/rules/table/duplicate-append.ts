// Finds an append that ran twice where it usually runs once, and so doubled its rows.
import { z } from "zod";
import { formatDay, formatTime } from "../../base/calendar.js";
import { flatten, mapDefined } from "../../base/collections.js";
import { medianOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { DAY, HOUR, MINUTE, formatRatio, isoTime, plural } from "../../base/units.js";
import { impactOf } from "../../findings/impact.js";
import { linksTo, pickJobIds } from "../../findings/links.js";
import { measures } from "../../findings/measures.js";
import { resolutionOf } from "../../findings/resolution.js";
import { type GraphStep, type Table, isPipeline, runsUnattended } from "../../tables/table.js";
import { deliversRows } from "../../tables/uses.js";
import { NO_COST } from "../../usage/cost.js";
import { type Run, byEnd, startOf } from "../../workloads/history/run.js";
import { type TablesView, type WatchedTable, tableRule } from "../rule.js";
import { type Present, UNKNOWN, suppress } from "../tracker.js";
import { nameOf } from "./words.js";

type View = TablesView<unknown>;

/** Two runs of one writer, where its schedule has one. */
interface Repeat {
  readonly step: GraphStep;
  readonly first: Run;
  readonly second: Run;
}

/** Only a sample of a more frequent writer's runs is known, so two in a row cannot be told. */
const MIN_INTERVAL_MS = 45 * MINUTE;
const MIN_EARLIER_RUNS = 5;
/** Until whole days have been counted, the gaps in the sample pass for its interval. */
const MIN_HISTORY_MS = 3 * DAY;
/** A load is confirmed by its reader, which may run a night later. */
const SEARCHED_MS = 2 * DAY;
/** The source may have gained a few rows between the two runs. */
const SAME_ROWS = 0.001;
const RECENT_RUNS = 40;

function listRuns(step: GraphStep, { newRuns }: View): Run[] {
  const all = [...step.workload().runs(RECENT_RUNS), ...(newRuns.get(step) ?? [])].filter(({ failed }) => !failed);
  // A run that is both new and in the sample ends up next to itself.
  return all.sort(byEnd).filter(({ jobId }, i) => !jobId || jobId !== all[i + 1]?.jobId);
}

/** A retention job deletes old rows each night, and so says nothing about the new ones. */
const isRoutineDelete = (step: GraphStep) => step.tables.mode === "remove" && isPipeline(step);

const CLEANING = new Set<unknown>(["remove", "replace", "merge"]);

/** When its rows were last deleted or replaced, other than by such a job, or were merged by hand. */
function clearedMsOf({ uses, writers }: Table): number {
  const lastMs = Math.max(0, ...uses.map(({ clearedMs = 0 }) => clearedMs));
  const byHand = writers.filter((step) => CLEANING.has(step.tables.mode) && !isPipeline(step));
  return Math.max(
    writers.some((step) => isRoutineDelete(step) && step.statement.lastMs >= lastMs) ? 0 : lastMs,
    ...byHand.map(
      (step) =>
        step
          .workload()
          .runs()
          .findLast(({ failed }) => !failed)?.endMs ?? 0,
    ),
  );
}

/** A task that deletes its rows before it inserts them can run twice. */
const deletesBetween = ({ writers }: Table, { first, second }: Repeat, view: View) =>
  writers.some(
    (step) =>
      isRoutineDelete(step) && listRuns(step, view).some(({ endMs }) => endMs > first.endMs && endMs <= second.endMs),
  );

function findRepeat(table: Table, step: GraphStep, afterMs: number, view: View): Repeat | undefined {
  const { schedule, firstMs } = step.workload();
  const intervalMs = schedule.msUntil("missed");
  if (intervalMs < MIN_INTERVAL_MS || view.nowMs - firstMs < MIN_HISTORY_MS) return undefined;
  const runs = listRuns(step, view);
  const pairs = mapDefined(runs, (second, i) => {
    if (i === 0) return undefined;
    const first = runs[i - 1] as Run;
    const before = i > 1 ? runs[i - 2] : undefined;
    // The very same count, where counts vary, gives away a run that was repeated many hours later.
    const isIdentical =
      second.rowsWritten === first.rowsWritten && first.rowsWritten !== before?.rowsWritten && first.jobId;
    return second.endMs - first.endMs < (isIdentical ? 0.85 : 0.5) * intervalMs
      ? { before, first, second, earlier: i - 1 }
      : undefined;
  });
  const [only, ...others] = pairs.filter(({ second }) => second.endMs > afterMs);
  // Several in a row are a backfill of other days, and so is a second run after a missed one.
  if (!only?.before || others.length > 1 || only.earlier < MIN_EARLIER_RUNS || pairs.length - others.length > 2)
    return undefined;
  const { before, first, second } = only;
  const [rows, again] = [first.rowsWritten, second.rowsWritten];
  const isLike = (other: number | undefined) =>
    rows === undefined || other === undefined || Math.abs(rows - other) <= SAME_ROWS * rows;
  const catchesUp = isLike(before.rowsWritten) && first.endMs - before.endMs > 1.5 * Math.max(intervalMs, 4 * HOUR);
  const repeat = { step, first, second };
  const isUndone = clearedMsOf(table) > first.endMs || deletesBetween(table, repeat, view);
  return rows !== 0 && isLike(again) && !catchesUp && !isUndone ? repeat : undefined;
}

/** A reader that then wrote or read this many times its usual amount shows that the rows were added, and not replaced. */
const MIN_GROWTH = 1.5;

function findGrownReader({ readers }: Table, { second }: Repeat): { step: GraphStep; ratio: number } | undefined {
  return readers.flatMap((step) => {
    const runs = step.workload().runs(RECENT_RUNS);
    const at = runs.findIndex((run) => startOf(run) >= second.endMs);
    const ratios = (["rowsWritten", "bytesProcessed"] as const).map((figure) => {
      const earlier = runs.slice(0, Math.max(0, at)).flatMap((run) => run[figure] ?? []);
      const now = runs[at]?.[figure] ?? 0;
      const isHighest = earlier.length >= MIN_EARLIER_RUNS && earlier.filter((one) => one >= now).length < 2;
      return isHighest ? now / (medianOf(earlier, (one) => one) || Infinity) : 0;
    });
    return step.targets.length > 0 && Math.max(...ratios) >= MIN_GROWTH ? { step, ratio: Math.max(...ratios) } : [];
  })[0];
}

/** The end of the last repeat, and of the first of the `count` whose rows are still there. */
const state = z.object({ secondMs: z.number(), sinceMs: z.number().optional(), count: z.number().optional() });
type State = z.output<typeof state>;

function present(
  { ref, view }: WatchedTable<unknown, unknown>,
  repeat: Repeat,
  grown: ReturnType<typeof findGrownReader>,
  open: State | undefined,
): Present<State> {
  const { step, first, second } = repeat;
  const { name, transfer } = step.statement.identity;
  const time = ({ endMs }: Run) => formatTime(endMs, view.calendar);
  const [built] = grown?.step.targets ?? [];
  const [sinceMs, count] = [open?.sinceMs ?? second.endMs, (open?.count ?? 0) + 1];
  const report = {
    severity: "warning" as const,
    title: `${ref.name} ${transfer === "LOAD" ? "was loaded" : "got the same rows"} twice on ${formatDay(view.calendar.dayOf(second.endMs))}`,
    summary: sentences(
      `\`${name}\` usually runs once, and succeeded on ${time(first)} and again on ${time(second)}.`,
      second.rowsWritten && `Each run added ${plural(second.rowsWritten, "row")}.`,
      grown && built && `\`${nameOf(built, ref)}\` was then built from ${formatRatio(grown.ratio)} its usual data.`,
      count > 1 &&
        `That makes ${count} repeats since ${formatDay(view.calendar.dayOf(sinceMs))}, and no job was seen to remove their rows.`,
    ),
    explanation:
      startOf(second) < first.endMs
        ? "The second job began while the first was still running, as when a scheduler loses track of a task and starts it again."
        : null,
    jobIds: pickJobIds([second.jobId, first.jobId]),
    links: linksTo(ref, { "Second job": second.jobId, "First job": first.jobId }),
    evidence: {
      measures: measures({ rows: [second.rowsWritten, "rows"], apart: [second.endMs - first.endMs, "ms"] }),
      tableChange: "more-rows" as const,
      onsetAt: isoTime(second.endMs),
    },
    impact: impactOf(NO_COST, { recurring: false }),
    fixes: [
      {
        title: "Check for duplicates, and remove them",
        detail:
          "Count the rows of that period by their key. To make a second run harmless, replace the partition or use MERGE. " +
          "A fixed job id for each period also makes BigQuery refuse the second job.",
      },
    ],
    lastSeenAt: isoTime(second.endMs),
  };
  // A finding has worsened when its size doubles, and each repeat is news.
  return { kind: "present", report, size: 2 ** count, state: { secondMs: second.endMs, sinceMs, count } };
}

const mayAppend = ({ tables }: GraphStep) =>
  (tables.mode === "append" || tables.mode === "unknown") && deliversRows(tables);

export const duplicateAppend = tableRule({
  id: "duplicate-append",
  summary: "An INSERT or a load ran twice where it usually runs once, and doubled its rows.",
  pastTense: "got the same rows twice",
  productionOnly: true,
  needs: [
    ["dml_statistics", "job_type"],
    ["destination_table", "query"],
  ],
  options: z.object({}),
  state,
  select({ newRuns }) {
    const tables = flatten(
      flatten(Array.from(newRuns.keys(), ({ targets }) => targets)).map((table) => [table, ...table.inputs]),
    );
    return new Map([...new Set(tables)].filter(({ writers }) => writers.some(mayAppend)).map((table) => [table, true]));
  },
  assess(watched, previous, { acceptedSinceMs }) {
    const { table, view } = watched;
    const { secondMs = 0 } = previous?.state ?? {};
    const isOpen = previous?.finding.status === "open";
    const afterMs = Math.max(secondMs, view.nowMs - SEARCHED_MS);
    const [repeat] = table.writers.flatMap((step) => (mayAppend(step) && findRepeat(table, step, afterMs, view)) || []);
    if (repeat && runsUnattended(repeat.step)) {
      const grown = findGrownReader(table, repeat);
      const problem = present(
        watched,
        repeat,
        grown,
        isOpen && clearedMsOf(table) <= secondMs ? previous.state : undefined,
      );
      if (grown ?? (repeat.step.tables.mode === "append" && repeat.second.rowsWritten !== undefined)) return problem;
      if (!isOpen)
        return suppress(problem, {
          name: "unconfirmed",
          reason: "The second job may have replaced the first one's rows, and no reader shows more.",
        });
    }
    if (!isOpen) return UNKNOWN;
    const cleanedMs = clearedMsOf(table);
    if (cleanedMs > secondMs)
      return {
        kind: "recovered",
        resolution: resolutionOf({
          lead: `A statement deleted, replaced or merged rows of it on ${formatTime(cleanedMs, view.calendar)}.`,
        }),
      };
    return acceptedSinceMs > 0 && view.calendar.dayOf(secondMs) <= view.calendar.dayOf(acceptedSinceMs)
      ? { kind: "recovered", resolution: resolutionOf({ lead: "Its duplicate rows were accepted." }, "accepted") }
      : UNKNOWN;
  },
});
