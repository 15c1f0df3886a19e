// Finds jobs that shuffle far more data than they read.
import { z } from "zod";
import { largest, sumOf } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { GIB, formatBytes, formatRatio, plural } from "../../base/units.js";
import { measures } from "../../findings/measures.js";
import { describeStage, shuffleLess, tablesBehind } from "../../fixes/shuffle.js";
import { isFolded, isRepartition, planOf } from "../../job/plan/index.js";
import { workedSlotMs } from "../../job/plan/lost-time.js";
import { threshold } from "../options.js";
import { found, jobRule } from "../rule.js";
import { nothingInPlan, soundStages } from "./helpers.js";

export const heavyShuffle = jobRule({
  id: "heavy-shuffle",
  summary: "A job moves far more data between stages than it reads, and no other rule says why.",
  pastTense: "shuffled a great deal of data",
  needs: [["job_stages"]],
  explains: ["slot-regression"],
  lastResort: true,
  options: z.object({
    minShuffledGib: threshold(10, "The least shuffle, summed over the query's own stages."),
    minRatio: threshold(10, "That shuffle, as a multiple of the bytes read."),
    minRepartitions: threshold(20, "Or the fewest repartition stages."),
  }),
  judge(job, { options }) {
    const stages = soundStages(job);
    const shuffledBytes = sumOf(stages, (stage) => (isFolded(stage) ? 0 : stage.shuffledBytes));
    if (shuffledBytes < options.minShuffledGib * GIB) return nothingInPlan(job);
    const ratio = job.bytesProcessed ? shuffledBytes / job.bytesProcessed : undefined;
    const manyTimes = ratio !== undefined && ratio >= options.minRatio;
    const repartitions = stages.filter(isRepartition);
    if (!manyTimes && repartitions.length < options.minRepartitions) return nothingInPlan(job);
    const node = largest(planOf(job)?.nodes ?? [], ({ stage }) => stage.shuffledBytes);
    if (!node) return nothingInPlan(job);

    const ownSlotMs = manyTimes ? Math.min(node.stage.slotMs ?? 0, workedSlotMs(node) ?? 0) : 0;
    return found({
      headline: manyTimes
        ? `shuffles ${formatRatio(ratio)} the bytes that it reads`
        : `is repartitioned ${plural(repartitions.length, "time")}`,
      summary: sentences(
        `It ${job.bytesProcessed ? `read ${formatBytes(job.bytesProcessed)} and ` : ""}shuffled ${formatBytes(shuffledBytes)}.`,
        repartitions.length > 0 && `BigQuery added ${plural(repartitions.length, "repartition stage")}.`,
      ),
      explanation: `${describeStage(node)} writes most: ${formatBytes(node.stage.shuffledBytes ?? 0)}.`,
      stage: node.stage.name,
      evidence: {
        measures: measures({
          shuffled: [shuffledBytes, "bytes"],
          read: [job.bytesProcessed, "bytes"],
          ratio: [ratio, "ratio"],
          repartitions: [repartitions.length, "count"],
        }),
        tables: tablesBehind(node),
      },
      cost: { slotMs: ownSlotMs + sumOf(repartitions, (stage) => stage.slotMs) },
      fixes: shuffleLess(node),
    });
  },
});
