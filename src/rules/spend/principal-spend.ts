// Finds a principal whose many queries add up to a costly day.
import { z } from "zod";
import { median } from "../../base/statistics.js";
import type { Pool } from "../../usage/pools.js";
import { rankingUsdOf } from "../../usage/pricing.js";
import { type DayRange, totalsByDay } from "../../usage/usage.js";
import { share, threshold } from "../options.js";
import { poolRule } from "../rule.js";
import { type SpendContext, readSpendDays } from "./days.js";
import { WORKLOAD_SPEND_RULES, assessPoolRise, poolRiseOptions } from "./pools.js";
import { type Spend, billOf } from "./spend.js";

const BASELINE_DAYS = 28;

/** Work that only moved here from another principal leaves the bill as it was. */
function raisesTheBill(pool: Pool, before: DayRange, extra: Spend, { pricing }: SpendContext): boolean {
  const billed = [{ days: pool.parent?.billedDays() ?? [] }];
  const costs = totalsByDay(billed, { ...before, toDay: before.toDay + 1 }).map((day) => rankingUsdOf(day, pricing));
  return (costs.at(-1) ?? 0) - median(costs.slice(0, -1)) >= billOf(extra) / 2;
}

export const principalSpend = poolRule({
  id: "principal-spend",
  summary: "One user or service account runs many queries that add up to a costly day.",
  needs: [["user_email"], ["total_bytes_billed", "total_slot_ms"]],
  explainedBy: WORKLOAD_SPEND_RULES,
  subjects: ["principal"],
  options: z.object({
    ...poolRiseOptions,
    minJobs: threshold(20, "The fewest jobs in the day."),
    minShare: share(0.25, "The least extra cost, as a share of a usual day of its project or reservation."),
  }),
  asksWhenIdle: true,
  assess(pool, previous, context) {
    const { minJobs, minShare } = context.options;
    return assessPoolRise(pool, previous, context, (day, extra) => {
      const before = { fromDay: Math.max(pool.firstDay(), day - BASELINE_DAYS), toDay: day };
      const whole = readSpendDays(pool.parent?.billedDays() ?? [], context);
      return (
        readSpendDays(pool.billedDays(), context).on(day).runs >= minJobs &&
        billOf(extra) >= minShare * median(whole.between(before.fromDay, day).map(billOf)) &&
        raisesTheBill(pool, before, extra, context)
      );
    });
  },
});
