// Finds a table that gets no rows, or far fewer or far more than its own pattern, though its jobs succeed.
import { z } from "zod";
import { formatDay } from "../../base/calendar.js";
import { flatten } from "../../base/collections.js";
import { sumOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { DAY, MINUTE, WEEK, formatPercent, formatRatio, formatValue, isoTime, plural } from "../../base/units.js";
import type { SharedCause } from "../../findings/finding.js";
import { impactOf } from "../../findings/impact.js";
import { linksTo, pickJobIds } from "../../findings/links.js";
import { measures } from "../../findings/measures.js";
import { acceptanceOf, resolutionOf } from "../../findings/resolution.js";
import { emptyInput, suspectTable } from "../../findings/shared-cause.js";
import type { SuppressionReason } from "../../findings/suppression.js";
import { type GraphStep, type Table, runsUnattended } from "../../tables/table.js";
import { deliversRows } from "../../tables/uses.js";
import { NO_COST } from "../../usage/cost.js";
import { threshold } from "../options.js";
import { type WatchedTable, tableRule } from "../rule.js";
import { type Assessment, type Present, type TrackerContext, UNKNOWN, suppress } from "../tracker.js";
import {
  type Deviation,
  type Volume,
  findDeviation,
  hasRowCounts,
  isFrequent,
  isIncremental,
  listVolumes,
  ratioOf,
  usualGapMsOf,
} from "./volume.js";
import { listNames, nameOf } from "./words.js";

const options = z.object({
  minRatio: z
    .number()
    .gt(1)
    .default(3)
    .describe("How many times more or fewer rows is enough. A steady table needs less."),
  minRows: threshold(100, "How many rows a usual run must write."),
});
type Options = z.output<typeof options>;
type Watched = WatchedTable<Options, unknown>;

const openState = z.object({
  workloadId: z.string(),
  direction: z.enum(["fewer", "more"]),
  onsetMs: z.number(),
  usual: z.number(),
  minRatio: z.number(),
});
type Open = z.output<typeof openState>;

const state = z.object({
  open: openState.optional(),
  /** Runs up to here have been reported. */
  reportedMs: z.number().optional(),
  /** A level that lasted became the baseline from here. */
  baselineFromMs: z.number().optional(),
});
type State = z.output<typeof state>;

/** Slot time is a rough sign of a load's size, so it must fall further, and from enough to measure. */
const LOAD = { minRatio: 5, minSlotMs: MINUTE / 2 };
const MAX_SUSPECTS = 10;

/** Those that deliver the rows, or if their counts are not known, those that prepare them. */
function listJudgedWriters({ writers }: Table): GraphStep[] {
  const counted = writers.filter(
    (step) => step.tables.mode !== "remove" && step.tables.mode !== "update" && hasRowCounts(step),
  );
  const final = counted.filter(({ tables }) => deliversRows(tables));
  const loads = writers.filter(({ statement }) => statement.identity.transfer === "LOAD");
  return [final, counted, loads].find(({ length }) => length > 0) ?? [];
}

function present(
  { table, ref, view }: Watched,
  step: GraphStep,
  open: Open,
  since: readonly Volume[],
  old: State,
): Present<State> {
  const { direction, usual, onsetMs } = open;
  const { run, amount } = since.at(-1) as Volume;
  const isLoad = !hasRowCounts(step);
  const unit = isLoad ? "slot-ms" : "rows";
  const isEdited = table.writers.some(
    (one) => one.workload().statements.length > 1 && Math.abs(one.statement.firstMs - onsetMs) < DAY / 2,
  );
  // An input whose rows are known has a finding of its own, if it is the cause.
  const suspects = isEdited
    ? []
    : table.inputs.filter(({ writers }) => !writers.some(hasRowCounts)).slice(0, MAX_SUSPECTS);
  const suspect = ({ name }: Table): SharedCause =>
    direction === "fewer" ? emptyInput(name, ref.project) : suspectTable(name, ref.project ?? undefined);
  const [only] = table.inputs.length === 1 ? suspects : [];
  const what = isLoad
    ? "seems to have got an empty or a far smaller load"
    : amount === 0
      ? "got no rows"
      : `got ${direction === "more" ? `${formatRatio(amount / usual)} its` : `only ${formatPercent(amount / usual)} of its`} usual rows`;
  const day = formatDay(view.calendar.dayOf(onsetMs));
  const jobIds = pickJobIds([run.jobId, since[0]?.run.jobId]);
  const report = {
    severity: "warning" as const,
    title: `${ref.name} ${what}${only ? ` from ${nameOf(only, ref)}` : ""} ${since.length > 1 ? "since" : "on"} ${day}`,
    summary: sentences(
      `\`${step.statement.identity.name}\` succeeded, and ${isLoad ? "used" : "wrote"} ${formatValue(amount, unit)} against a usual ${formatValue(usual, unit)}.`,
      isLoad && "BigQuery does not list the rows of a load, so this goes by its slot time.",
      since.length > 1 && `${plural(since.length, "run")} in a row were like this.`,
    ),
    explanation: isEdited
      ? "Its SQL changed just before."
      : suspects.length > 0
        ? `Its SQL is the same, unless a literal changed. The jobs do not show how many rows ${listNames(suspects, ref)} got.`
        : null,
    jobIds,
    links: linksTo(ref, { "Latest job": run.jobId, "First such job": since[0]?.run.jobId }),
    evidence: {
      measures: measures({ written: [amount, unit], usual: [usual, unit], runs: [since.length, "count"] }),
      tableChange: `${direction}-rows` as const,
      onsetAt: isoTime(onsetMs),
      sharedCauses: suspects.length > 0 ? suspects.map(suspect) : undefined,
    },
    impact: impactOf(NO_COST, { recurring: false }),
    fixes: [
      direction === "fewer"
        ? {
            title: "Check that the source had data, and then the filter",
            detail:
              "Look for an empty or partial file, a filter or a join that now drops rows, and an incremental model whose latest " +
              "timestamp lies in the future. Once it is fixed, run it and what depends on it again.",
          }
        : {
            title: "Check the table for duplicates",
            detail:
              "Look for a join on a key that is no longer unique, a source that was loaded twice, or a date filter that has widened.",
          },
    ],
    lastSeenAt: isoTime(run.endMs),
  };
  return { kind: "present", report, size: 1, state: { ...old, open } };
}

/** A catch-up may repeat some rows, so it may be this many times what was missed. */
const MAX_CATCH_UP = 1.5;

/** Whether the rows only make up for runs that were missed or empty just before. */
function onlyCatchesUp(volumes: readonly Volume[], { usual, streak }: Deviation): boolean {
  const before = volumes.slice(0, -streak.length);
  const lastNormal = before.findLastIndex(({ amount }) => amount >= usual / 2);
  const dueRuns = ((volumes.at(-1)?.run.endMs ?? 0) - (before[lastNormal]?.run.endMs ?? 0)) / usualGapMsOf(volumes);
  const rows = sumOf(volumes.slice(lastNormal + 1), ({ amount }) => amount);
  return dueRuns > streak.length + 0.5 && rows <= MAX_CATCH_UP * usual * dueRuns;
}

function whySuppressed(
  step: GraphStep,
  volumes: readonly Volume[],
  deviation: Deviation,
): SuppressionReason | undefined {
  const { recurs, direction } = deviation;
  if (recurs)
    return {
      name: "recurring",
      reason: recurs === "often" ? "It often has runs like this." : `It has a run like this every ${recurs}.`,
    };
  return direction === "more" && isIncremental(step) && onlyCatchesUp(volumes, deviation)
    ? { name: "catch-up", reason: "It has only made up for the runs that were missed or empty before." }
    : undefined;
}

function look(
  watched: Watched,
  step: GraphStep,
  old: State,
  context: TrackerContext<Options>,
): Assessment<State> | undefined {
  const { minRatio, minRows } = context.options;
  const isLoad = !hasRowCounts(step);
  const volumes = listVolumes(step, Math.max(old.baselineFromMs ?? 0, context.acceptedSinceMs));
  const find = (some: readonly Volume[]) => {
    const found = isLoad
      ? findDeviation(some, LOAD.minRatio, context.calendar, LOAD.minRatio)
      : findDeviation(some, minRatio, context.calendar);
    const counts =
      found && (isLoad ? found.direction === "fewer" && found.usual >= LOAD.minSlotMs : found.usual >= minRows);
    return counts ? found : undefined;
  };
  const deviation = find(volumes);
  if (!deviation || !runsUnattended(step)) return undefined;
  const { direction, usual } = deviation;
  // One odd run of a frequent writer is soon made up for.
  const before = isFrequent(volumes) ? find(volumes.slice(0, -1)) : deviation;
  if (before?.direction !== direction) return undefined;
  const onsetMs = Math.min(...[before, deviation].map(({ streak }) => streak[0].run.endMs));
  const streak = volumes.filter(({ run }) => run.endMs >= onsetMs);
  if (onsetMs <= (old.reportedMs ?? 0)) return undefined;
  const open = {
    workloadId: step.statement.workloadId,
    direction,
    usual,
    minRatio: deviation.minRatio,
    onsetMs,
  };
  const problem = present(watched, step, open, streak, old);
  const reason = whySuppressed(step, volumes, { ...deviation, recurs: deviation.recurs ?? before.recurs });
  return reason ? suppress(problem, reason) : problem;
}

function follow(
  watched: Watched,
  open: Open,
  old: State,
  { acceptedSinceMs }: TrackerContext<Options>,
): Assessment<State> {
  const { table, view } = watched;
  const writers = listJudgedWriters(table);
  const step = writers.find(({ statement }) => statement.workloadId === open.workloadId) ?? writers.at(-1);
  const since = step ? listVolumes(step, 0).filter(({ run }) => run.endMs >= open.onsetMs - MINUTE) : [];
  const latest = since.at(-1);
  if (!step || !latest) return UNKNOWN;
  const closed = { ...old, open: undefined, reportedMs: latest.run.endMs };
  if (open.onsetMs < acceptedSinceMs + DAY)
    return { kind: "recovered", resolution: acceptanceOf(acceptedSinceMs), state: closed };
  const isOut = ({ amount }: Volume) => ratioOf(amount, open.usual, open.direction) >= Math.sqrt(open.minRatio);
  const amount = formatValue(latest.amount, hasRowCounts(step) ? "rows" : "slot-ms");
  if (!isOut(latest)) {
    const lead = `Its run on ${formatDay(view.calendar.dayOf(latest.run.endMs))} came to ${amount}. What was written before has not been checked.`;
    return {
      kind: "recovered",
      resolution: resolutionOf({ title: `Rows back to normal: ${watched.ref.name}`, lead }),
      state: closed,
    };
  }
  // A table that stays empty is never normal.
  if (latest.amount === 0 || latest.run.endMs - open.onsetMs < WEEK)
    return present(watched, step, open, since.filter(isOut), old);
  const resolution = resolutionOf(
    { lead: `It has stayed at about ${amount} for a week, which is now its baseline.` },
    "accepted",
  );
  return { kind: "recovered", resolution, state: { ...closed, baselineFromMs: open.onsetMs - MINUTE } };
}

export const rowCount = tableRule({
  id: "row-count",
  summary: "A table gets no rows, or far fewer or far more than usual, though its jobs succeed.",
  pastTense: "got an unusual number of rows",
  productionOnly: true,
  needs: [
    ["dml_statistics", "job_stages", "job_type"],
    ["destination_table", "query"],
  ],
  explainedBy: ["join-explosion", "duplicate-append", "stale-table"],
  options,
  state,
  select: ({ newRuns }) =>
    new Map(flatten(Array.from(newRuns.keys(), ({ targets }) => targets)).map((table) => [table, true])),
  assess(watched, previous, context) {
    const old = previous?.state ?? {};
    if (previous?.finding.status === "open" && old.open) return follow(watched, old.open, old, context);
    const steps = listJudgedWriters(watched.table).filter((step) => watched.view.newRuns.has(step));
    const answers = steps.flatMap((step) => look(watched, step, old, context) ?? []);
    return answers.find(({ kind }) => kind === "present") ?? answers[0] ?? UNKNOWN;
  },
});
