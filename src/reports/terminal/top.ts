// Prints the rows of `slotwatch top` as a table for a terminal.
import { type Calendar, formatTime } from "../../base/calendar.js";
import { groupBy } from "../../base/collections.js";
import { capitalize } from "../../base/text.js";
import {
  HOUR,
  formatBytes,
  formatCount,
  formatDuration,
  formatNumber,
  formatSlotTime,
  formatUsd,
  plural,
} from "../../base/units.js";
import { rankOf } from "../../usage/cost.js";
import {
  type CostFigures,
  type RowName,
  type TopPeriod,
  type TopResult,
  type TopRow,
  labelOf,
} from "../../usage/top.js";
import { formatDollars, formatHours } from "../cost-words.js";
import { type TableColumn, tabulate } from "./stages.js";
import { type Terminal, colorsOf, plain, wrap } from "./style.js";

const MIN_NAME_WIDTH = 28;

const isPartlyPriced = ({ usd, unpricedSlotMs, unpricedJobs }: CostFigures) =>
  usd !== null && unpricedSlotMs + unpricedJobs > 0;

const formatCost = (cost: CostFigures) =>
  cost.usd === null ? "no price" : `${formatDollars(cost.usd)}${isPartlyPriced(cost) ? "*" : ""}`;

export function formatShare(share: number): string {
  return share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`;
}

function periodColumns({ total }: TopResult): TableColumn<TopRow>[] {
  const ifAny = (amount: number | null, cell: TableColumn<TopRow>["cell"]) => (amount ? cell : () => undefined);
  return [
    { title: "Jobs", cell: ({ jobs }) => formatCount(jobs) },
    { title: "Slot-hours", cell: ({ slotMs }) => formatHours(slotMs) },
    {
      title: "On demand",
      cell: ifAny(total.onDemandBytes, (row) => (row.onDemandBytes ? formatBytes(row.onDemandBytes) : "-")),
    },
    { title: "Cost", cell: ifAny(total.usd, formatCost) },
    { title: "Share", cell: ifAny(rankOf(total), (row) => formatShare(rankOf(row) / rankOf(total))) },
  ];
}

/** One line of the table. When comparing, a row has a line for its dollars and one for its unpriced slot time. */
interface Line extends TopRow {
  readonly unit?: "usd" | "unpricedSlotMs";
  /** The row's name and jobs are on the line above. */
  readonly continued?: boolean;
}

function splitByUnit(row: TopRow): Line[] {
  const units = (["usd", "unpricedSlotMs"] as const).filter((unit) => (row[unit] ?? 0) + (row.before?.[unit] ?? 0) > 0);
  return units.length > 0 ? units.map((unit, i) => ({ ...row, unit, continued: i > 0 })) : [row];
}

function formatChange({ change, unit }: Line, ...parts: ("moreRuns" | "costlierRuns")[]): string {
  if (!change || !unit) return "-";
  const amount = parts.reduce((sum, part) => sum + change[part][unit], 0);
  const size = Math.abs(unit === "usd" ? amount : amount / HOUR);
  if (size < 0.01) return "0";
  return `${amount > 0 ? "+" : "-"}${unit === "usd" ? formatUsd(size) : `${formatNumber(size)} slot-h`}`;
}

function formatBothCosts(line: Line): string {
  const costs = [line.before ?? line, line];
  if (line.unit === "unpricedSlotMs")
    return `${costs.map((cost) => formatHours(cost.unpricedSlotMs)).join(" → ")} slot-h`;
  if (!line.unit) return "-";
  return costs.map(({ usd, unpricedJobs }) => `${formatDollars(usd ?? 0)}${unpricedJobs > 0 ? "*" : ""}`).join(" → ");
}

const COMPARISON_COLUMNS: TableColumn<Line>[] = [
  {
    title: "Jobs",
    cell: ({ jobs, before, continued }) =>
      continued ? "" : `${formatCount(before?.jobs ?? 0)} → ${formatCount(jobs)}`,
  },
  { title: "Cost", cell: formatBothCosts },
  { title: "Change", cell: (line) => formatChange(line, "moreRuns", "costlierRuns") },
  { title: "More runs", cell: (line) => formatChange(line, "moreRuns") },
  { title: "Costlier runs", cell: (line) => formatChange(line, "costlierRuns") },
];

/** Workloads of one name get the first detail that tells them apart. */
export function nameRows(rows: readonly RowName[]): (row: RowName) => string {
  const byKey = groupBy(rows, ({ key }) => key);
  return ({ key, workload }) => {
    const same = byKey.get(key) ?? [];
    if (same.length < 2 || !workload) return plain(key);
    const detail = (["project", "writes", "region"] as const).find(
      (name) => workload[name] && same.filter((other) => other.workload?.[name] === workload[name]).length === 1,
    );
    return plain(`${key} (${detail ? workload[detail] : workload.id.slice(0, 6)})`);
  };
}

/** Names often differ only at one end, so the middle is what is cut. */
function shorten(name: string, width: number): string {
  const letters = Array.from(name);
  if (letters.length <= width) return name;
  const tail = Math.floor(width / 2);
  return `${letters.slice(0, width - tail - 1).join("")}…${letters.slice(-tail).join("")}`;
}

function renderTable(result: TopResult, terminal: Terminal): string {
  const { by, total, periodBefore } = result;
  const linesOf = (row: TopRow): Line[] => (periodBefore ? splitByUnit(row) : [row]);
  const body = result.rows.flatMap(linesOf);
  const lines = [...body, ...linesOf({ key: "Total", kind: "rest", ...total })];
  const figures = periodBefore ? COMPARISON_COLUMNS : periodColumns(result);
  const width = Math.max(MIN_NAME_WIDTH, terminal.width - 2 - (tabulate(lines, figures)[0]?.length ?? 0));
  const nameOf = nameRows(result.rows);
  const names = {
    title: labelOf(by) ?? capitalize(by),
    left: true,
    cell: (line: Line) => (line.continued ? "" : shorten(nameOf(line), width)),
  };
  const { bold, dim } = colorsOf(terminal);
  return tabulate(lines, [names, ...figures])
    .map((text, i) => (i === 0 ? dim(text) : i > body.length ? bold(text) : text))
    .join("\n");
}

function listNotes(result: TopResult): string[] {
  const { total, rows, periodBefore, source } = result;
  const costs = [total, ...(total.before ? [total.before] : [])];
  const slots = costs.some(({ unpricedSlotMs }) => unpricedSlotMs > 0);
  const unpricedJobs = costs.reduce((sum, cost) => sum + cost.unpricedJobs, 0);
  const marked = periodBefore ? unpricedJobs > 0 && costs.some(({ usd }) => usd) : isPartlyPriced(total);
  const unpriced = periodBefore
    ? ", so it is shown in slot-hours (slot-h)"
    : ` (${formatSlotTime(total.unpricedSlotMs)})`;
  return [
    periodBefore && '"More runs" and "Costlier runs" add up to the change. A minus means fewer runs, or cheaper ones.',
    marked && "* This leaves out the part that has no price.",
    slots &&
      `Slot time on reservations has no price${unpriced}. Set pricing.usdPerSlotHour to see it in dollars. ` +
        `Until then it counts at the Enterprise list price, for the order${periodBefore ? "" : " and the shares"} only.`,
    unpricedJobs > 0 &&
      `${plural(unpricedJobs, "on-demand query has", "on-demand queries have")} no price: the bytes billed are not known, as under row-level security.`,
    source === "state" &&
      `This is from the stored state, which counts by local day.${periodBefore ? " The day that is under way is left out." : ""}`,
    rows.some(({ kind }) => kind === "rest") && "Raise --limit for more rows.",
    periodBefore &&
      `For the cause of a rise, run slotwatch ${source === "state" ? "status" : "audit on a longer period"}.`,
  ].filter((note) => typeof note === "string");
}

export function renderTop(result: TopResult, calendar: Calendar, terminal: Terminal): string {
  const { by, period, periodBefore, rows } = result;
  const { bold, dim } = colorsOf(terminal);
  const describe = ({ from, to }: TopPeriod) =>
    [from, to].map((time) => formatTime(Date.parse(time), calendar)).join(" to ");
  const length = formatDuration(Date.parse(period.to) - Date.parse(period.from));
  const heading = [
    bold(plain(`Cost by ${by.replace(":", " ")}${periodBefore ? ", the largest rise first" : ""}`)),
    `${describe(period)} (${length})`,
    ...(periodBefore ? [`against ${describe(periodBefore)}`] : []),
  ];
  const sections = [
    wrap(heading.join("\n"), terminal),
    rows.length > 0 ? renderTable(result, terminal) : "No job ended in this period.",
    rows.length > 0 &&
      listNotes(result)
        .map((note) => wrap(dim(note), terminal))
        .join("\n"),
  ];
  return `${sections.filter(Boolean).join("\n\n")}\n`;
}
