// Defines the cost of some jobs, and its arithmetic. Rules, `top`, the report and the digest all work with this one type.
import { z } from "zod";
import { median } from "../base/statistics.js";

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
  /** The part that is priced as slots used at the list price. That is a lower bound, since Google bills slots held. */
  readonly listSlotMs: number;
  readonly onDemandBytes: number;
  readonly usd: number;
  /** The parts of `usd` at the user's prices, at a US price for lack of the right one, and from a reservation's timeline. */
  readonly userUsd: number;
  readonly assumedUsd: number;
  readonly timelineUsd: number;
  /** On-demand queries whose bytes billed are not known, and so are not in `usd`. */
  readonly unpricedJobs: number;
}

export const costFrom = (figureOf: (figure: keyof Cost) => number): Cost => ({
  jobs: figureOf("jobs"),
  runs: figureOf("runs"),
  slotMs: figureOf("slotMs"),
  reservedSlotMs: figureOf("reservedSlotMs"),
  freeSlotMs: figureOf("freeSlotMs"),
  listSlotMs: figureOf("listSlotMs"),
  onDemandBytes: figureOf("onDemandBytes"),
  usd: figureOf("usd"),
  userUsd: figureOf("userUsd"),
  assumedUsd: figureOf("assumedUsd"),
  timelineUsd: figureOf("timelineUsd"),
  unpricedJobs: figureOf("unpricedJobs"),
});

export const NO_COST = costFrom(() => 0);

// It runs for every row of usage, and naming each figure is several times quicker than `costFrom`.
export function addCosts(a: Cost, b: Cost): Cost {
  if (a === NO_COST) return b;
  return {
    jobs: a.jobs + b.jobs,
    runs: a.runs + b.runs,
    slotMs: a.slotMs + b.slotMs,
    reservedSlotMs: a.reservedSlotMs + b.reservedSlotMs,
    freeSlotMs: a.freeSlotMs + b.freeSlotMs,
    listSlotMs: a.listSlotMs + b.listSlotMs,
    onDemandBytes: a.onDemandBytes + b.onDemandBytes,
    usd: a.usd + b.usd,
    userUsd: a.userUsd + b.userUsd,
    assumedUsd: a.assumedUsd + b.assumedUsd,
    timelineUsd: a.timelineUsd + b.timelineUsd,
    unpricedJobs: a.unpricedJobs + b.unpricedJobs,
  };
}

export const sumCosts = (all: readonly Cost[]): Cost => all.reduce(addCosts, NO_COST);
export const subtractCost = (a: Cost, b: Cost): Cost => costFrom((figure) => a[figure] - b[figure]);
export const scaleCost = (cost: Cost, factor: number): Cost => costFrom((figure) => cost[figure] * factor);
export const meanCost = (all: readonly Cost[]): Cost => scaleCost(sumCosts(all), 1 / (all.length || 1));
export const medianCost = (all: readonly Cost[]): Cost =>
  costFrom((figure) => median(all.map((one) => one[figure])) || 0);

/** Never below zero. */
export const extraCost = (cost: Cost, usual: Cost): Cost =>
  costFrom((figure) => Math.max(0, cost[figure] - usual[figure]));

/** Null when there are jobs with no known cost, and no others that cost anything. */
export const knownUsdOf = ({ usd, unpricedJobs }: Cost): number | null => (usd === 0 && unpricedJobs > 0 ? null : usd);

export const PRICE_BASES = ["timeline", "user", "list", "assumed"] as const;

export type PriceBasis = (typeof PRICE_BASES)[number];

/** How the dollars of a cost were priced. */
export function listBases({ usd, userUsd, assumedUsd, timelineUsd }: Cost): PriceBasis[] {
  const parts = { timeline: timelineUsd, user: userUsd, list: usd - userUsd - assumedUsd, assumed: assumedUsd };
  // Less than this is an error of rounding.
  return PRICE_BASES.filter((basis) => parts[basis] > usd * 1e-9);
}

/** For a rule that stores a cost. */
export const costSchema = z.object({
  jobs: z.number(),
  runs: z.number(),
  slotMs: z.number(),
  reservedSlotMs: z.number(),
  freeSlotMs: z.number(),
  listSlotMs: z.number(),
  onDemandBytes: z.number(),
  usd: z.number(),
  userUsd: z.number(),
  assumedUsd: z.number(),
  timelineUsd: z.number(),
  unpricedJobs: z.number(),
}) satisfies z.ZodType<Cost>;
