// Finds jobs that ran short of shuffle quota, failed on a shuffle limit, or kept the shuffle memory nearly full.
import { z } from "zod";
import { largest, sumOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { formatBytes, formatPercent, formatSlotTime, plural } from "../../base/units.js";
import { measures } from "../../findings/measures.js";
import type { Fix } from "../../fixes/fix.js";
import { RUN_APART, describeStage, shuffleLess } from "../../fixes/shuffle.js";
import type { Job } from "../../job/job.js";
import { isRepartition, planOf } from "../../job/plan/index.js";
import { beyondUsualMs, spillSlotMs } from "../../job/plan/lost-time.js";
import { share } from "../options.js";
import { cannotTell, found, jobRule } from "../rule.js";
import { flaggedStages, insightsOf, nothingInRun, spanOf, windowOf } from "./helpers.js";

const SPLIT: Fix = {
  title: "Split the query, or add slots",
  detail:
    "Write a large intermediate result to a temporary table, or run one range of dates at a time. The allowance " +
    "also grows with a reservation's slots: pay for that last.",
};

/** A job's `shuffleRatio` is the level that it reached in this many of its minutes. A short peak does no harm. */
export const SUSTAINED_MINUTES = 5;

function failureOf({ childFailed, error }: Job) {
  return !childFailed && (error?.kind === "shuffle-limit" || error?.kind === "shuffle-quota") ? error.kind : undefined;
}

/** BigQuery itself says so. */
export const isShortOfShuffle = (job: Job): boolean =>
  failureOf(job) !== undefined || insightsOf(job, "shuffle-quota").length > 0;

export const shufflePressure = jobRule({
  id: "shuffle-pressure",
  summary: "A job ran short of the shuffle that it shares with others, or failed for lack of it.",
  pastTense: "was short of shuffle",
  needs: [["error_result", "query_info"]],
  explains: ["shuffle-spill", "heavy-shuffle", "slot-regression", "runaway-job"],
  options: z.object({
    minShuffleRatio: share(0.8, "With no insight or failure: the least shuffle usage ratio, in each of five minutes."),
  }),
  judge(job, { options, nowMs }) {
    const { shuffleRatio } = job;
    const ratio = shuffleRatio && shuffleRatio >= options.minShuffleRatio ? shuffleRatio : undefined;
    if (!ratio && !isShortOfShuffle(job)) {
      return shuffleRatio === null ? cannotTell("the timeline could not be read") : nothingInRun(job);
    }

    const [failure, insights] = [failureOf(job), insightsOf(job, "shuffle-quota")];
    const { stages = [] } = job;
    const plan = planOf(job);
    const flagged = flaggedStages(job, insights);
    const heaviest = largest(flagged.length > 0 ? flagged : stages, (stage) => stage.shuffledBytes);
    const known = flagged.length > 0 || heaviest?.shuffledBytes;
    const node = known ? plan?.nodeOf(heaviest?.id) : failure && plan?.stoppedIn;
    const shuffledBytes = sumOf(stages, (stage) => stage.shuffledBytes) || undefined;
    const repartitions = stages.filter(isRepartition).length || undefined;
    const limit = failure === "shuffle-quota" ? "shuffle quota" : "shuffle limit";
    const reported = insights.length > 0;
    return found({
      headline: failure
        ? `failed on the ${limit}`
        : reported
          ? "ran short of shuffle quota"
          : "nearly filled the shuffle memory",
      summary: sentences(
        failure && `BigQuery stopped it at the ${limit}${job.slotMs ? `, after ${formatSlotTime(job.slotMs)}` : ""}.`,
        !failure && reported && "BigQuery reports insufficient shuffle quota.",
        ratio &&
          `Its shuffle usage ratio averaged ${formatPercent(ratio)} or more in each of ${SUSTAINED_MINUTES} minutes.`,
        shuffledBytes && `It shuffled ${formatBytes(shuffledBytes)}.`,
        repartitions && `BigQuery added ${plural(repartitions, "repartition stage")}.`,
      ),
      explanation: node && `${known ? "The pressure was in" : "It stopped in"} ${describeStage(node)}.`,
      stage: node?.stage.name,
      evidence: {
        measures: measures({
          slotTime: [job.slotMs, "slot-ms"],
          shuffled: [shuffledBytes, "bytes"],
          repartitions: [repartitions, "count"],
          shuffleRatio: [ratio, "share"],
        }),
        failure,
        window: windowOf(job, "shuffle", ...spanOf(job, flagged, nowMs)),
      },
      cost: failure ? { failed: true, slotMs: job.slotMs } : { slotMs: spillSlotMs(plan), delayMs: beyondUsualMs(job) },
      fixes: [...shuffleLess(node), RUN_APART, SPLIT],
    });
  },
});
