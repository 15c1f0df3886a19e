// Renders the stages of a plan as a table for the terminal.
import { sumOf } from "../../base/statistics.js";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatPercent,
  formatRatio,
  formatSlotTime,
  plural,
} from "../../base/units.js";
import type { Job } from "../../job/job.js";
import { type Plan, type PlanNode, describeNode, hasFigures, shortName, statusOf } from "../../job/plan/index.js";
import { type Terminal, colorsOf, plain, wrap } from "./style.js";

/** A plan with up to this many stages is listed in full. A longer one shows the top stages for each measure. */
const MAX_FULL_LIST = 20;
const TOP_STAGES = 4;
const MAX_GROUPS = 8;
const MAX_INPUTS = 6;
/** Smaller skew and spill are common, and showing them would hide the cases that matter. */
const SHOWN_SKEW = { ratio: 4, slowestMs: 1000 };
const SHOWN_SPILL_BYTES = 2 ** 20;

const COMPACT = new Intl.NumberFormat("en", { notation: "compact" });

export interface TableColumn<T> {
  readonly title: string;
  readonly left?: boolean;
  cell(row: T): string | undefined;
}

/** The header and then a line for each row. A column with nothing in it is left out. */
export function tabulate<T>(rows: readonly T[], columns: readonly TableColumn<T>[]): string[] {
  const padded = columns.flatMap((column) => {
    const cells = rows.map((row) => plain(column.cell(row) ?? ""));
    if (!cells.some(Boolean)) return [];
    const width = cells.reduce((widest, cell) => Math.max(widest, cell.length), column.title.length);
    return [[column.title, ...cells].map((cell) => (column.left ? cell.padEnd(width) : cell.padStart(width)))];
  });
  return Array.from({ length: rows.length + 1 }, (_, i) =>
    padded
      .map((cells) => cells[i])
      .join("  ")
      .trimEnd(),
  );
}

/** Two columns: a figure of slot time, and a bar of its share of the largest. */
export function slotColumns<T>(
  rows: readonly T[],
  slotMsOf: (row: T) => number | undefined,
  terminal: Terminal,
): TableColumn<T>[] {
  const most = rows.reduce((most, row) => Math.max(most, slotMsOf(row) ?? 0), 0);
  const width = terminal.width < 96 ? 6 : 16;
  const bar = (row: T) => {
    const eighths = Math.ceil((8 * width * (slotMsOf(row) ?? 0)) / (most || 1));
    return "█".repeat(eighths >> 3) + " ▏▎▍▌▋▊▉".charAt(eighths % 8).trim();
  };
  return [
    { title: "Slot time", cell: (row) => shown(slotMsOf(row), formatSlotTime)?.replace("slot-", "") },
    { title: "", left: true, cell: bar },
  ];
}

export const shown = (value: number | undefined, format: (value: number) => string): string | undefined =>
  value === undefined ? undefined : format(value);

export const formatRows = (count: number | undefined): string | undefined =>
  shown(count, (count) => COMPACT.format(count));

export function skewOf({ stage: { computeMsMax = 0, computeMsAvg } }: PlanNode): number | undefined {
  const ratio = computeMsMax / (computeMsAvg || Infinity);
  return ratio >= SHOWN_SKEW.ratio && computeMsMax >= SHOWN_SKEW.slowestMs ? ratio : undefined;
}

export const spillOf = ({ spilledBytes = 0 }: PlanNode): number | undefined =>
  spilledBytes >= SHOWN_SPILL_BYTES ? spilledBytes : undefined;

export const workOf = (node: PlanNode): string => describeNode(node).join("; ").replaceAll("`", "");

const isUnfinished = ({ stage: { status } }: PlanNode) => status !== undefined && status !== "COMPLETE";

function topStages(nodes: readonly PlanNode[], figureOf: (node: PlanNode) => number | undefined): PlanNode[] {
  const ranked = nodes.filter(figureOf).sort((a, b) => (figureOf(b) ?? 0) - (figureOf(a) ?? 0));
  return ranked.slice(0, TOP_STAGES);
}

function noteOn(node: PlanNode, job: Job, plan: Plan, terminal: Terminal): string {
  const { bold, red, dim } = colorsOf(terminal);
  const inputs = node.inputs.map(({ stage }) => shortName(stage));
  const from = inputs.length > MAX_INPUTS ? plural(inputs.length, "stage") : inputs.join(", ");
  const stopped = node === plan.bottleneck && job.error && isUnfinished(node);
  const notes = [
    !stopped && statusOf(node.stage, job),
    workOf(node),
    from && (node.waitedFor && inputs.length === 1 ? undefined : `input from ${from}`),
    node.waitedFor && `mostly waited for ${shortName(node.waitedFor.stage)}`,
  ].filter(Boolean);
  const mark = node === plan.bottleneck && bold(red(stopped ? "[stopped here]" : "[bottleneck]"));
  return [mark, notes.length > 0 && dim(plain(notes.join("; ")))].filter(Boolean).join(" ");
}

/** Counts the stages that do the same work on one line, the largest group first. */
function summarise(nodes: readonly PlanNode[], totalSlotMs: number, terminal: Terminal): string[] {
  const counts = new Map<string, number>();
  for (const node of nodes) {
    const work = workOf(node) || (node.stage.name.split(": ").at(-1) ?? "");
    counts.set(work, (counts.get(work) ?? 0) + 1);
  }
  const groups = [...counts].sort(([, a], [, b]) => b - a);
  const others = sumOf(groups.slice(MAX_GROUPS), ([, count]) => count);
  const share =
    totalSlotMs > 0
      ? `, with ${formatPercent(sumOf(nodes, (node) => node.slotMs) / totalSlotMs)} of the slot time`
      : "";
  return [
    "",
    wrap(`${plural(nodes.length, "more stage")}${share} (--all lists them):`, terminal, 2),
    ...[...groups.slice(0, MAX_GROUPS), ...(others > 0 ? [["other", others] as const] : [])].map(([work, count]) =>
      wrap(plain(work), terminal, 7, `${formatCount(count).padStart(4)} × `),
    ),
  ];
}

export interface StageOptions {
  /** The names of the stages that findings blame. */
  readonly blamed: readonly (string | null)[];
  readonly all?: boolean;
}

export function renderStages(job: Job, plan: Plan, terminal: Terminal, { blamed, all }: StageOptions): string {
  const { bold, dim } = colorsOf(terminal);
  const { nodes } = plan;
  const { stages = [] } = job;
  const figures = hasFigures(stages);
  const critical = new Set(figures ? plan.criticalPath : []);
  const rankings = [(node: PlanNode) => node.slotMs, (node: PlanNode) => node.ownMs, skewOf, spillOf];
  const notable = new Set([
    plan.bottleneck,
    ...nodes.filter(({ stage }) => blamed.includes(stage.name)),
    ...nodes.filter(isUnfinished).slice(0, TOP_STAGES),
    ...(figures ? rankings.flatMap((figureOf) => topStages(nodes, figureOf)) : []),
  ]);
  const isListed = (node: PlanNode) => all === true || nodes.length <= MAX_FULL_LIST || notable.has(node);
  const listed = nodes.filter(isListed);
  const rest = nodes.filter((node) => !isListed(node));

  const measured: TableColumn<PlanNode>[] = [
    ...slotColumns(listed, (node) => node.slotMs, terminal),
    { title: "Own time", cell: ({ stage, ownMs }) => (stage.endMs === undefined ? undefined : formatDuration(ownMs)) },
    { title: "Rows in", cell: ({ stage }) => formatRows(stage.recordsRead) },
    { title: "Out", cell: ({ stage }) => formatRows(stage.recordsWritten) },
    { title: "Skew", cell: (node) => shown(skewOf(node), formatRatio) },
    { title: "Spill", cell: (node) => shown(spillOf(node), formatBytes) },
  ];
  const [header = "", ...lines] = tabulate(listed, [
    { title: "  Stage", left: true, cell: (node) => `${critical.has(node) ? "*" : " "} ${node.stage.name}` },
    ...(figures ? measured : []),
  ]);
  const folded = stages.length - nodes.length;
  const legend = [
    `${plural(stages.length, "stage")}${folded > 0 ? `, with ${plural(folded, "repartition or coalesce stage")} folded in` : ""}.`,
    figures ? "* marks the critical path." : "BigQuery left every row and slot counter at zero.",
  ];
  const totalSlotMs = sumOf(nodes, (node) => node.slotMs);
  return [
    wrap(dim(legend.filter(Boolean).join(" ")), terminal),
    ...(listed.length > 0 ? ["", bold(header)] : []),
    ...listed.flatMap((node, i) => {
      const note = noteOn(node, job, plan, terminal);
      return [lines[i] ?? "", ...(note ? [wrap(note, terminal, 7)] : [])];
    }),
    ...(rest.length > 0 ? summarise(rest, totalSlotMs, terminal) : []),
  ].join("\n");
}
