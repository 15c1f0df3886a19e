// Renders the result of `slotwatch compare` for the terminal.
import { type Calendar, formatTime } from "../../base/calendar.js";
import { largest } from "../../base/statistics.js";
import { formatBytes, formatRatio, formatSlotTime, formatValue, plural } from "../../base/units.js";
import { compareCommand } from "../../fixes/commands.js";
import { isDated } from "../../job/facts.js";
import type { Job } from "../../job/job.js";
import {
  type Match,
  type PlanNode,
  addedSlotMs,
  describeJoinChanges,
  hasFigures,
  shortName,
  statusOf,
} from "../../job/plan/index.js";
import { MAX_TEXT_LENGTH } from "../../job/sql-text.js";
import { type Comparison, ratioOf } from "../comparison.js";
import { describeError, whyNoPlan } from "./inspect.js";
import { type TableColumn, formatRows, shown, skewOf, spillOf, tabulate, workOf } from "./stages.js";
import { type Terminal, colorsOf, plain, wrap } from "./style.js";

/** Without --all, a longer list keeps only this many: the stages or statements whose slot time changed most. */
const MAX_LISTED = 15;
const MAX_DIFF_LINES = 20;
/** Identical runs differ by this much, so a smaller rise does not single out a stage. */
const NOTABLE_RISE = 1.25;

export interface CompareOptions {
  readonly calendar: Calendar;
  readonly terminal: Terminal;
  /** Every stage, statement and line of the SQL difference. */
  readonly all?: boolean;
}

type Costed = Match<{ readonly slotMs?: number }>;

const slotRatio = ({ before, after }: Costed) => ratioOf({ before: before?.slotMs, after: after?.slotMs });

const shortSlotTime = (slotMs: number | undefined) => shown(slotMs, formatSlotTime)?.replace("slot-", "");

const SLOT_COLUMNS: TableColumn<Costed>[] = [
  { title: "Slot time A", cell: ({ before }) => shortSlotTime(before?.slotMs) },
  { title: "Slot time B", cell: ({ after }) => shortSlotTime(after?.slotMs) },
  {
    title: "Change",
    cell: (match) => (!match.before ? "new" : !match.after ? "gone" : shown(slotRatio(match), formatRatio)),
  },
];

function findGrown<T extends Costed>(matches: readonly T[], comparison: Comparison): T | undefined {
  const grown = largest(matches, addedSlotMs);
  return grown && addedSlotMs(grown) > 0 && (slotRatio(comparison) ?? Infinity) >= NOTABLE_RISE ? grown : undefined;
}

const findGrownStage = (comparison: Comparison) =>
  [comparison.before, comparison.after].every(({ stages = [] }) => hasFigures(stages))
    ? findGrown(comparison.stages, comparison)
    : undefined;

/** The matches to list, in their own order, and a line that counts the others. */
function pickListed<T extends Costed>(matches: readonly T[], noun: string, all?: boolean): [T[], string[]] {
  const ranked = matches.toSorted((a, b) => Math.abs(addedSlotMs(b)) - Math.abs(addedSlotMs(a)));
  const top = new Set(ranked.slice(0, all ? undefined : MAX_LISTED));
  const rest = matches.length - top.size;
  const more = rest > 0 ? [`and ${plural(rest, `more ${noun}`)} that changed less (--all lists them)`] : [];
  return [matches.filter((match) => top.has(match)), more];
}

function renderJob(letter: string, job: Job, { calendar, terminal }: CompareOptions): string {
  const { bold, red } = colorsOf(terminal);
  const state = job.state !== "DONE" && job.state.toLowerCase();
  const facts = [
    job.id,
    job.project,
    job.statementType ?? job.type,
    state,
    isDated(job) && formatTime(job.createdMs, calendar),
  ];
  return [
    wrap(plain(facts.filter(Boolean).join(" · ")), terminal, 3, `${bold(letter)}  `),
    ...(job.error ? [wrap(red(plain(describeError(job.error))), terminal, 3)] : []),
  ].join("\n");
}

function renderTotals({ totals, differences }: Comparison, { terminal }: CompareOptions): string {
  const rows = totals.filter(({ before, after }) => before || after);
  const [header = "", ...lines] = tabulate(rows, [
    { title: "Total", left: true, cell: ({ label }) => label },
    { title: "A", cell: ({ before, unit }) => (before === undefined ? "not given" : formatValue(before, unit)) },
    { title: "B", cell: ({ after, unit }) => (after === undefined ? "not given" : formatValue(after, unit)) },
    { title: "Change", cell: (total) => (total.before === total.after ? "same" : shown(ratioOf(total), formatRatio)) },
  ]);
  return [
    rows.length > 0
      ? [colorsOf(terminal).bold(header), ...lines].join("\n")
      : "The input has no totals for these jobs.",
    differences.map(({ label, before, after }) => wrap(plain(`${label}: ${before} → ${after}`), terminal)).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function renderSql({ sql: { status, diff }, before, after }: Comparison, { terminal, all }: CompareOptions): string {
  const { bold, red, green } = colorsOf(terminal);
  const say = (text: string) => wrap(text, terminal, 5, `${bold("SQL")}  `);
  if (status === "unknown") return say("It cannot be compared, as the text of one job or both is missing.");
  if (status === "same") return say("The same, apart from any comments, masked literals and dates in names.");
  const isCut = [before, after].some(({ sql }) => (sql?.text.length ?? 0) >= MAX_TEXT_LENGTH - 1);
  const cutNote = isCut ? ` Only the first ${plural(MAX_TEXT_LENGTH, "character")} were compared.` : "";
  if (diff.length === 0) return say(`It changed${isCut ? "" : " too much to list"}.${cutNote}`);
  const listed = diff.slice(0, all ? undefined : MAX_DIFF_LINES);
  return [
    say(`It changed.${cutNote}`),
    ...listed.map((line) => wrap((line.startsWith("+") ? green : red)(plain(line)), terminal, 7, "     ")),
    ...(diff.length > listed.length
      ? [`     and ${plural(diff.length - listed.length, "more change")} (--all lists them)`]
      : []),
  ].join("\n");
}

/** `1M → 3M`, or one figure when the two are written alike. */
function formatPair({ before, after }: Match<PlanNode>, textOf: (node: PlanNode) => string | undefined) {
  const texts = [before, after].flatMap((node) => (node ? [textOf(node)] : []));
  return texts.some(Boolean) ? [...new Set(texts.map((text) => text ?? "none"))].join(" → ") : undefined;
}

function noteOnStage(match: Match<PlanNode>, comparison: Comparison): string {
  const node = match.after ?? match.before;
  const labelled = (label: string, text: string | undefined) => text && `${label} ${text}`;
  return [
    node && workOf(node),
    ...describeJoinChanges(match).map((change) => change.replaceAll("`", "")),
    labelled(
      "skew",
      formatPair(match, (node) => shown(skewOf(node), formatRatio)),
    ),
    labelled(
      "spill",
      formatPair(match, (node) => shown(spillOf(node), formatBytes)),
    ),
    labelled("in A:", match.before && statusOf(match.before.stage, comparison.before)),
    labelled("in B:", match.after && statusOf(match.after.stage, comparison.after)),
    match.after?.waitedFor && `in B it mostly waited for ${shortName(match.after.waitedFor.stage)}`,
  ]
    .filter(Boolean)
    .join("; ");
}

function renderStages(comparison: Comparison, { terminal, all }: CompareOptions): string {
  const { bold, dim, red } = colorsOf(terminal);
  const { stages, before, after } = comparison;
  const jobs = Object.entries({ A: before, B: after });
  if (stages.length === 0) {
    const reasons = jobs.flatMap(([letter, job]) => (job.stages ? [] : `${letter}: ${whyNoPlan(job)}`));
    return ["The stages cannot be compared.", ...reasons].map((line) => wrap(plain(line), terminal)).join("\n");
  }
  const blank = jobs.flatMap(([letter, job]) => (hasFigures(job.stages ?? []) ? [] : letter));
  const [listed, more] = pickListed(stages, "stage", all);
  const measured: TableColumn<Match<PlanNode>>[] = [
    ...SLOT_COLUMNS,
    { title: "Rows in", cell: (match) => formatPair(match, ({ stage }) => formatRows(stage.recordsRead)) },
    { title: "Rows out", cell: (match) => formatPair(match, ({ stage }) => formatRows(stage.recordsWritten)) },
  ];
  const [header = "", ...lines] = tabulate(listed, [
    { title: "Stage in A", left: true, cell: (match) => match.before?.stage.name ?? "-" },
    { title: "Stage in B", left: true, cell: (match) => match.after?.stage.name ?? "-" },
    ...(blank.length > 0 ? [] : measured),
  ]);
  const grown = findGrownStage(comparison);
  const blankNote = blank.length > 0 ? ` BigQuery left every counter of ${blank.join(" and ")} at zero.` : "";
  return [
    wrap(dim(`Stages are matched by what they do, since their numbers change between runs.${blankNote}`), terminal),
    "",
    bold(header),
    ...listed.flatMap((match, i) => {
      const note = plain(noteOnStage(match, comparison));
      const text = [match === grown && bold(red("[grew most]")), note && dim(note)].filter(Boolean).join(" ");
      return [lines[i] ?? "", ...(text ? [wrap(text, terminal, 5)] : [])];
    }),
    ...more,
  ].join("\n");
}

function renderChildren(comparison: Comparison, { terminal, all }: CompareOptions): string {
  const [listed, more] = pickListed(comparison.children, "statement", all);
  const [header = "", ...lines] = tabulate<Match<Job>>(listed, [
    { title: "Statement", left: true, cell: ({ before, after = before }) => after?.statementType },
    ...SLOT_COLUMNS,
    { title: "Job in B, or else A", left: true, cell: ({ before, after = before }) => after?.id },
  ]);
  const { before, after } = findGrown(comparison.children, comparison) ?? {};
  const next =
    before && after
      ? ["", "For the stages of the statement that grew most:", `  ${compareCommand(after, before.id, after.id)}`]
      : [];
  return [colorsOf(terminal).bold(header), ...lines, ...more, ...next].join("\n");
}

function renderHeadline(comparison: Comparison, { terminal }: CompareOptions): string | undefined {
  const slotTime = comparison.totals.find(({ name }) => name === "slotMs") ?? {};
  const ratio = ratioOf(slotTime);
  if (ratio === undefined) return undefined;
  const { before, after } = findGrownStage(comparison) ?? {};
  const slotMs = [before?.slotMs, after?.slotMs].filter((figure) => figure !== undefined);
  const where =
    after && ` Its stage ${after.stage.name} ${before ? "grew most" : "is new"}: ${formatSlotTime(...slotMs)}.`;
  return wrap(
    colorsOf(terminal).bold(plain(`B used ${formatRatio(ratio)} the slot time of A.${where ?? ""}`)),
    terminal,
  );
}

export function renderComparison(comparison: Comparison, options: CompareOptions): string {
  const sections = [
    renderHeadline(comparison, options),
    [renderJob("A", comparison.before, options), renderJob("B", comparison.after, options)].join("\n"),
    renderTotals(comparison, options),
    renderSql(comparison, options),
    comparison.children.length > 0 ? renderChildren(comparison, options) : renderStages(comparison, options),
  ];
  return `${sections.filter(Boolean).join("\n\n")}\n`;
}
