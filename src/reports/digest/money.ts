// Writes the digest's account of where the money went: the totals, each day, and the costliest workloads and principals.
import { formatDay } from "../../base/calendar.js";
import { formatChange, formatCount, formatValue, plural } from "../../base/units.js";
import { type Cost, rankOf } from "../../usage/cost.js";
import { sumPeriods } from "../../usage/split.js";
import { toFigures } from "../../usage/top.js";
import {
  type ChangeLabel,
  type CostMeasure,
  NOT_PRICED,
  changeBetween,
  costMeasures,
  formatDollars,
  formatHours,
  formatSpend,
  labelChange,
  listed,
} from "../cost-words.js";
import { shortenPrincipal } from "../incident-words.js";
import { nameRows } from "../terminal/top.js";
import { type CostRow, type WeeklyRise, findRisers } from "./costs.js";
import type { Digest } from "./model.js";
import { line, paragraph } from "./words.js";

export interface Chart {
  readonly label: string;
  readonly figure: string;
  readonly change?: ChangeLabel;
  /** `$218 the week before`. */
  readonly before: string;
  readonly note: string;
  /** Shares of the longest bar. */
  readonly bars: readonly { label: string; figure: string; share: number; shareBefore: number }[];
}

export interface CostTable {
  readonly heading: string;
  readonly columns: readonly string[];
  /** They add up to the week's totals. */
  readonly rows: readonly { name: string; figures: readonly string[]; change?: ChangeLabel }[];
  readonly compared: boolean;
}

export interface Money {
  /** Who is behind a rise that the digest does not open with. */
  readonly note?: string;
  readonly charts: readonly Chart[];
  readonly tables: readonly CostTable[];
  readonly caption: string;
}

const isCompared = ({ week, weekBefore }: Digest) => week.whole && weekBefore.whole;

/** `spend up 12%, slot time level`, or nothing when the weeks cannot be compared. */
export function describeTrend(digest: Digest): string {
  const trends = costMeasures(digest.pricing).map((measure) => {
    const change = changeBetween(measure.valueOf(digest.weekBefore.total), measure.valueOf(digest.week.total));
    return change && paragraph(measure.unit === "usd" ? "spend" : "slot time", change.direction, change.size);
  });
  return isCompared(digest) ? listed(...trends) : "";
}

const nameRisen = ({ unit }: WeeklyRise) => (unit === "usd" ? "Spend" : "Slot time on reservations");

export function describeRise({ week, weekBefore }: Digest, rise: WeeklyRise): string {
  const [before, after] = [weekBefore, week].map(({ total }) => formatValue(rise.amountOf(total), rise.unit));
  return `${nameRisen(rise)} rose from ${before} to ${week.whole ? "" : "at least "}${after}`;
}

/** A sentence for the principal that rose most, and one for the workload. */
export function describeRisers({ costs, week, weekBefore }: Digest, { unit, amountOf }: WeeklyRise): string[] {
  const [principal] = findRisers(costs.principal, amountOf);
  const [workload] = findRisers(costs.workload, amountOf);
  const figures = ({ before, current }: CostRow) => formatChange(amountOf(before), amountOf(current), unit);
  const shareOf = ({ before, current }: CostRow) =>
    (amountOf(current) - amountOf(before)) / (amountOf(week.total) - amountOf(weekBefore.total));
  const nameOf = ({ key }: CostRow) => line(shortenPrincipal(key));
  const part = (row: CostRow) => (shareOf(row) > 0.5 ? "Most" : "The largest part");
  const jobs = ({ before, current }: CostRow) => `${formatCount(before.jobs)} → ${plural(current.jobs, "job")}`;
  return [
    principal && `${part(principal)} of the rise came from ${nameOf(principal)}: ${figures(principal)}.`,
    workload && `The workload that rose most is ${nameOf(workload)}: ${figures(workload)}, in ${jobs(workload)}.`,
  ].filter((text) => text !== undefined);
}

function chartOf(digest: Digest, measure: CostMeasure): Chart {
  const { week, weekBefore, monday } = digest;
  const isSpend = measure.unit === "usd";
  const label = isSpend ? measure.label : "Slot-hours";
  const note = listed(!isSpend && plural(week.total.jobs, "job"), measure.noteOn(week.total).replace(/^All/, "all"));
  if (!measure.isKnown(week.total)) return { label, figure: NOT_PRICED, before: "", note, bars: [] };
  const format = isSpend ? formatDollars : formatHours;
  const valueOf = (cost: Cost) => measure.valueOf(cost);
  const [values, earlier] = [week.days.map(valueOf), weekBefore.days.map(valueOf)];
  const longest = Math.max(...values, ...earlier) || 1;
  return {
    label,
    figure: format(valueOf(week.total)),
    change: isCompared(digest) ? labelChange(valueOf(weekBefore.total), valueOf(week.total)) : undefined,
    before: weekBefore.whole ? `${format(valueOf(weekBefore.total))} the week before` : "",
    note,
    bars: values.map((value, day) => ({
      label: formatDay(monday + day).slice(0, 3),
      figure: format(value),
      share: value / longest,
      shareBefore: (earlier[day] ?? 0) / longest,
    })),
  };
}

/** A row that is not among the costliest is added if its rise is this share of the week's cost. */
const MIN_RISER_SHARE = 0.01;
const MAX_RISERS = 2;

function tableOf(digest: Digest, heading: string, all: readonly CostRow[], limit: number): CostTable {
  const { week } = digest;
  const compared = isCompared(digest);

  const ran = all.filter(({ current }) => current.jobs > 0);
  const risers = findRisers(compared ? ran.slice(limit) : [], rankOf)
    .filter(({ current, before }) => rankOf(current) - rankOf(before) >= MIN_RISER_SHARE * rankOf(week.total))
    .slice(0, MAX_RISERS);
  // A line for "1 more" would take the room of that row.
  const fits = ran.length <= limit + risers.length + 1;
  const shown = ran.filter((row, index) => fits || index < limit || risers.includes(row));
  const rest: CostRow = {
    key: `(${formatCount(ran.length - shown.length)} more)`,
    kind: "rest",
    ...sumPeriods(all.filter((row) => !shown.includes(row))),
  };
  const nameOf = nameRows(shown);
  const priced = week.total.usd > 0;
  return {
    heading,
    columns: priced ? ["Spend", "Slot-hours"] : ["Slot-hours"],
    compared,
    rows: (fits ? shown : [...shown, rest]).map((row) => ({
      name: line(shortenPrincipal(nameOf(row)), 120),
      figures: [...(priced ? [formatSpend(toFigures(row.current))] : []), formatHours(row.current.slotMs)],
      change: compared ? labelChange(rankOf(row.before), rankOf(row.current)) : undefined,
    })),
  };
}

const MAX_PRINCIPALS = 3;

/** Undefined when nothing of the week was read. */
export function moneyOf(digest: Digest, maxRows: number): Money | undefined {
  const { week, weekBefore, pricing, costs, lead, rise } = digest;
  if (week.unread) return undefined;
  const workloads = tableOf(digest, "Workload", costs.workload, maxRows);
  const principals = tableOf(digest, "Principal", costs.principal, Math.min(maxRows, MAX_PRINCIPALS));
  // A single principal's row would only repeat the totals.
  const tables = [
    ...(workloads.rows.length > 0 ? [workloads] : []),
    ...(principals.rows.length > 1 ? [principals] : []),
  ];
  const { usd, unpricedSlotMs } = week.total;
  return {
    note: lead && rise && paragraph(`${nameRisen(rise)} rose.`, describeRisers(digest, rise)[0]),
    charts: costMeasures(pricing).map((measure) => chartOf(digest, measure)),
    tables,
    caption: paragraph(
      !weekBefore.unread && "Thin bars are the same day of the week before.",
      usd && unpricedSlotMs > 0 && "In the tables' order and changes, unpriced slot time counts at the list price.",
    ),
  };
}
