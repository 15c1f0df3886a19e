// Finds jobs in which a stage read far more than on the previous run.
import { z } from "zod";
import { largest } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { formatBytes, plural } from "../../base/units.js";
import { measures } from "../../findings/measures.js";
import { tablesBehind } from "../../fixes/shuffle.js";
import { listTables, planOf } from "../../job/plan/index.js";
import { share } from "../options.js";
import { CLEAN, found, jobRule } from "../rule.js";
import { flaggedStages, insightsOf, nothingInRun } from "./helpers.js";

export const inputGrowth = jobRule({
  id: "input-growth",
  summary: "A stage read far more than on the query's previous run.",
  pastTense: "read far more than before",
  needs: [["query_info"]],
  explains: [
    "shuffle-spill",
    "shuffle-pressure",
    "resource-failure",
    "slot-regression",
    "bytes-regression",
    "runaway-job",
  ],
  options: z.object({
    sameSizeShare: share(0.8, "An earlier run that read this share of the bytes makes the size a familiar one."),
  }),
  judge(job, context) {
    const insights = insightsOf(job, "input-change");
    if (insights.length === 0) return nothingInRun(job);

    // A history with both large and small runs is seasonal, so a large run is normal. If all runs read about the same
    // bytes, the total cannot show whether one stage grew, so the insight is still reported.
    const sizes = context.earlierRuns().flatMap((run) => (run.failed ? [] : run.bytesProcessed || []));
    const familiarBytes = context.options.sameSizeShare * (job.bytesProcessed ?? Infinity);
    const smaller = sizes.filter((bytes) => bytes < familiarBytes);
    if (smaller.length > 0 && smaller.length < sizes.length) return CLEAN;

    const stage = largest(flaggedStages(job, insights), (stage) => stage.recordsRead);
    const node = stage && planOf(job)?.nodeOf(stage.id);
    const tables = !node ? [] : node.tables.length > 0 ? node.tables : tablesBehind(node);
    const before = sizes.at(-1) ?? job.previous?.bytesProcessed;
    return found({
      headline: "read far more than on its previous run",
      summary: sentences(
        `BigQuery reports that ${stage?.name ?? "a stage"} read at least 50% more rows than last time${stage?.recordsRead ? `: now ${plural(stage.recordsRead, "row")}` : ""}.`,
        before && job.bytesProcessed && `The whole job: ${formatBytes(before, job.bytesProcessed)}.`,
      ),
      explanation: tables.length > 0 ? `The stage's rows come from ${listTables(tables)}.` : undefined,
      stage: stage?.name,
      evidence: {
        measures: measures({
          rowsRead: [stage?.recordsRead, "rows"],
          readBefore: [before, "bytes"],
          read: [job.bytesProcessed, "bytes"],
        }),
        tables,
      },
      cost: {},
      infoOnly: true,
      fixes: [
        {
          title: `Check what was added to ${listTables(tables) || "the tables that it reads"}`,
          detail:
            "Look for a backfill, a load that ran twice, or a date filter that has widened. If the growth will last, " +
            "filter on the partition column, or process only the new rows.",
        },
      ],
    });
  },
});
