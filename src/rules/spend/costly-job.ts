// Finds one job that costs a lot, whether it is ad hoc or a bad run of a routine workload.
import { z } from "zod";
import { median } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { formatBytes, formatSlotTime, formatUsd, plural } from "../../base/units.js";
import { measures } from "../../findings/measures.js";
import { causesOfPrincipal } from "../../findings/shared-cause.js";
import { CAP_RESERVATION, FILTER_PARTITIONS, capBytes, setQuota } from "../../fixes/spend.js";
import { failedForFree, ranOutOfResources } from "../../job/failure.js";
import { type Job, endOf } from "../../job/job.js";
import { usdOfJob } from "../../usage/pricing.js";
import type { Run } from "../../workloads/history/run.js";
import { CLEAN, type JobContext, cannotTell, found, jobRule } from "../rule.js";
import { readSpendDays } from "./days.js";
import { findReplaced } from "./replaced.js";
import { type Floor, type Spend, billOf, floorOptions, formatSpend, reachesFloor, scaleSpend } from "./spend.js";

const MIN_RUNS = 3;
const RECENT_RUNS = 60;
const BASELINE_DAYS = 35;
/** Fewer costly days than this may all be accidents. A weekly habit reaches it even if it skips a week. */
const ROUTINE_DAYS = 4;
/** In a shorter history every statement is new, so only an ad hoc job at ten times the floor stands out. */
const MIN_HISTORY_DAYS = 7;

/** How the job compares with what its principal spends, for a statement that has no usual cost of its own. */
function compareWithPrincipal(job: Job, spend: Spend, context: JobContext<Floor>): "stands-out" | "routine" | "other" {
  const principal = context.pools.principalOf(job);
  if (!principal?.parent) return "stands-out";
  const day = context.calendar.dayOf(endOf(job));
  const own = readSpendDays(principal.billedDays(), context);
  const earlier = own.between(Math.max(principal.firstDay() - 1, day - BASELINE_DAYS), day).map(billOf);
  const short = earlier.length < MIN_HISTORY_DAYS;
  const isHuge = context.workload.kind === "ad-hoc" && reachesFloor(scaleSpend(spend, 0.1), context.options);
  if (short && !isHuge) return "other";
  // One of many such jobs in a day is left to the rules about principals and projects.
  const beside = short ? readSpendDays(principal.parent.billedDays(), context) : own;
  if (billOf(spend) < billOf(beside.on(day)) / 4) return "other";
  const alike = earlier.filter((cost) => 1.5 * cost > billOf(spend)).length;
  // A shorter history needs one such day for each of its weeks.
  return alike >= Math.min(ROUTINE_DAYS, Math.max(1, Math.floor(earlier.length / 7))) ? "routine" : "stands-out";
}

export const costlyJob = jobRule({
  id: "costly-job",
  summary: "One job costs far more than its workload or its principal usually does.",
  needs: [["total_bytes_billed", "total_slot_ms"]],
  explains: ["runaway-job"],
  options: z.object({
    ...floorOptions("extra cost of the job", 50, 500),
    minRatio: z.number().gt(1).default(5).describe("How many times its workload's median a routine run must bill."),
  }),
  judge(job, context) {
    const { options, pricing, history, workload } = context;
    const onDemand = job.reservation === null;
    const { bytesBilled: bytes, slotMs } = job;
    if ((onDemand ? bytes : slotMs) === undefined) return cannotTell("its cost is not known");
    // The slot time that a failure wasted is in that failure's finding.
    if (onDemand ? failedForFree(job) : ranOutOfResources(job)) return cannotTell("the job failed");
    const priced = usdOfJob(job, { bytes, slotMs }, pricing);
    const spend = {
      runs: 1,
      slotMs: slotMs ?? 0,
      unpricedSlotMs: priced === null ? (slotMs ?? 0) : 0,
      usd: priced ?? 0,
    };
    if (!reachesFloor(spend, options)) return CLEAN;

    const sizeOf = (run: Run) => (onDemand ? (run.onDemandBytes ?? run.bytesProcessed) : run.slotMs);
    const size = (onDemand ? bytes : slotMs) ?? 0;
    const sizes = context.earlierRuns(RECENT_RUNS).flatMap((run) => (run.failed ? [] : (sizeOf(run) ?? [])));
    // A cost that repeats belongs to the rules that follow a workload over time.
    if (workload.kind === "pipeline" && (sizes.at(-1) ?? 0) >= size / 4) return CLEAN;
    const usual = sizes.length >= MIN_RUNS ? median(sizes) : undefined;
    const comparison = usual === undefined ? compareWithPrincipal(job, spend, context) : undefined;
    if (usual === undefined) {
      if (
        comparison === "other" ||
        (comparison === "routine" && workload.kind !== "ad-hoc") ||
        (history && workload.kind === "pipeline" && findReplaced(history, spend, context))
      )
        return CLEAN;
    } else if (
      !onDemand ||
      size < options.minRatio * usual ||
      !reachesFloor(scaleSpend(spend, 1 - usual / size), options)
    ) {
      // On a reservation, a routine run is left to runaway-job.
      return CLEAN;
    }

    const extra = size - (usual ?? 0);
    const used = onDemand ? `${formatBytes(size)} billed` : formatSlotTime(size);
    return found({
      headline: `had one job that cost ${formatSpend(spend)}`,
      summary: sentences(
        `${used}${priced === null ? "" : `, about ${formatUsd(priced)}`}, run by ${job.principal ?? "an unknown principal"}.`,
        usual !== undefined && `The median of ${plural(sizes.length, "earlier run")} is ${formatBytes(usual)}.`,
        job.statementType === "CREATE_MODEL" &&
          onDemand &&
          "That is the price of a built-in model, and other types cost less.",
      ),
      evidence: {
        measures: measures({
          billed: [onDemand ? bytes : undefined, "bytes"],
          slotTime: [slotMs, "slot-ms"],
          cost: [priced ?? undefined, "usd"],
          median: [usual, "bytes"],
        }),
        tables: job.tables?.slice(0, 5),
        sharedCauses: usual === undefined ? causesOfPrincipal(job.principal, "spend") : undefined,
      },
      suppressedBy:
        comparison === "routine"
          ? { name: "usual-for-principal", reason: "Its principal spends about as much on one day a week, or more." }
          : undefined,
      cost: { ...(onDemand ? { bytes: extra } : { slotMs: extra }), once: true },
      fixes: onDemand
        ? [capBytes(usual), FILTER_PARTITIONS, ...(usual === undefined ? [setQuota(true)] : [])]
        : [FILTER_PARTITIONS, CAP_RESERVATION],
    });
  },
});
