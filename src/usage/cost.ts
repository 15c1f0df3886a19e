// Defines the cost of some jobs, and its arithmetic. Rules, `top`, the report and the digest all work with this one type.
import { z } from "zod";
import { median } from "../base/statistics.js";
import { HOUR, type Unit, formatValue } from "../base/units.js";

/** Every figure adds up, so a cost can be that of one job, a day, or the difference between two weeks. */
export interface Cost {
  readonly jobs: number;
  /** The jobs that did work: not those that the cache answered, or that failed on an ordinary error. */
  readonly runs: number;
  readonly slotMs: number;
  /** The part of `slotMs` that a reservation pays for. On demand, slot time is not billed. */
  readonly reservedSlotMs: number;
  /** The part that BigQuery gives away, for load and export jobs. */
  readonly freeSlotMs: number;
  readonly onDemandBytes: number;
  readonly usd: number;
  /** The slot time on reservations that has no price, and so is not in `usd`. */
  readonly unpricedSlotMs: number;
  /** On-demand queries whose bytes billed are not known, and so are not in `usd`. */
  readonly unpricedJobs: number;
}

export const costFrom = (figureOf: (figure: keyof Cost) => number): Cost => ({
  jobs: figureOf("jobs"),
  runs: figureOf("runs"),
  slotMs: figureOf("slotMs"),
  reservedSlotMs: figureOf("reservedSlotMs"),
  freeSlotMs: figureOf("freeSlotMs"),
  onDemandBytes: figureOf("onDemandBytes"),
  usd: figureOf("usd"),
  unpricedSlotMs: figureOf("unpricedSlotMs"),
  unpricedJobs: figureOf("unpricedJobs"),
});

export const NO_COST = costFrom(() => 0);

export const addCosts = (a: Cost, b: Cost): Cost => (a === NO_COST ? b : costFrom((figure) => a[figure] + b[figure]));
export const sumCosts = (all: readonly Cost[]): Cost => all.reduce(addCosts, NO_COST);
export const subtractCost = (a: Cost, b: Cost): Cost => costFrom((figure) => a[figure] - b[figure]);
export const scaleCost = (cost: Cost, factor: number): Cost => costFrom((figure) => cost[figure] * factor);
export const meanCost = (all: readonly Cost[]): Cost => scaleCost(sumCosts(all), 1 / (all.length || 1));
export const medianCost = (all: readonly Cost[]): Cost =>
  costFrom((figure) => median(all.map((one) => one[figure])) || 0);

/** Never below zero. */
export const extraCost = (cost: Cost, usual: Cost): Cost =>
  costFrom((figure) => Math.max(0, cost[figure] - usual[figure]));

/** The Enterprise edition's list price. */
const LIST_USD_PER_SLOT_HOUR = 0.06;

/** The one scale on which costs are ordered and compared: dollars, with unpriced slot time at the list price. It is never printed. */
export const rankOf = ({
  usd,
  unpricedSlotMs,
}: {
  readonly usd: number | null;
  readonly unpricedSlotMs: number;
}): number => (usd ?? 0) + (unpricedSlotMs / HOUR) * LIST_USD_PER_SLOT_HOUR;

/** Null when there is a cost, and none of it has a price. */
export const knownUsdOf = ({ usd, unpricedSlotMs, unpricedJobs }: Cost): number | null =>
  usd === 0 && unpricedSlotMs + unpricedJobs > 0 ? null : usd;

/** In dollars where they are most of `like`, and otherwise in slot time. */
export const measureCost = (cost: Cost, like = cost): readonly [number, Unit] =>
  like.usd > 0 && like.usd >= rankOf(like) / 2 ? [cost.usd, "usd"] : [Math.round(cost.reservedSlotMs), "slot-ms"];

export const formatCost = (cost: Cost, like = cost): string => formatValue(...measureCost(cost, like));

/** For a rule that stores a cost. */
export const costSchema = z.object({
  jobs: z.number(),
  runs: z.number(),
  slotMs: z.number(),
  reservedSlotMs: z.number(),
  freeSlotMs: z.number(),
  onDemandBytes: z.number(),
  usd: z.number(),
  unpricedSlotMs: z.number(),
  unpricedJobs: z.number(),
}) satisfies z.ZodType<Cost>;
