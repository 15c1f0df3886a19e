// Finds jobs whose shuffle spilled to disk.
import { z } from "zod";
import { largest, sumOf } from "../../base/statistics.js";
import { GIB, formatBytes, plural } from "../../base/units.js";
import { measures } from "../../findings/measures.js";
import { describeStage, shuffleLess, tablesBehind } from "../../fixes/shuffle.js";
import { planOf } from "../../job/plan/index.js";
import { spillSlotMs } from "../../job/plan/lost-time.js";
import { threshold } from "../options.js";
import { cannotTell, found, jobRule } from "../rule.js";
import { nothingInPlan } from "./helpers.js";

export const shuffleSpill = jobRule({
  id: "shuffle-spill",
  summary: "Shuffle did not fit in memory and was written to disk.",
  pastTense: "spilled shuffle to disk",
  needs: [["job_stages"]],
  explains: ["heavy-shuffle", "slot-regression"],
  options: z.object({ minSpilledGib: threshold(1, "The least spill, summed over the job's stages.") }),
  judge(job, { options }) {
    const { stages = [] } = job;
    const spilledBytes = sumOf(stages, (stage) => stage.spilledBytes);
    if (spilledBytes === 0 || spilledBytes < options.minSpilledGib * GIB) {
      const unreported = job.stages?.every((stage) => stage.spilledBytes === undefined);
      return unreported ? cannotTell("the plan has no spill figures") : nothingInPlan(job);
    }

    const spilling = stages.filter((stage) => stage.spilledBytes);
    const node = largest(planOf(job)?.nodes ?? [], (node) => node.spilledBytes);
    if (!node) return nothingInPlan(job);
    return found({
      headline: `spills ${formatBytes(spilledBytes)} of shuffle to disk`,
      summary:
        spilling.length === 1
          ? `${node.stage.name} spilled ${formatBytes(spilledBytes)}.`
          : `${plural(spilling.length, "stage")} spilled ${formatBytes(spilledBytes)}, of which ${node.stage.name} spilled ${formatBytes(node.spilledBytes ?? 0)}.`,
      explanation: `The output of ${describeStage(node)} did not fit in shuffle memory, and disk is far slower.`,
      stage: node.stage.name,
      evidence: {
        measures: measures({
          spilled: [spilledBytes, "bytes"],
          spillingStages: [spilling.length, "count"],
          worstStageSpilled: [node.spilledBytes, "bytes"],
          worstStageShuffled: [node.stage.shuffledBytes, "bytes"],
        }),
        tables: tablesBehind(node),
      },
      cost: { slotMs: spillSlotMs(planOf(job)) },
      fixes: shuffleLess(node),
    });
  },
});
