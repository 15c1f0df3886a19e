// Finds recurring queries that BI Engine could not accelerate.
import { z } from "zod";
import { sentences } from "../../base/text.js";
import { measures } from "../../findings/measures.js";
import type { Fix } from "../../fixes/fix.js";
import { CLEAN, found, jobRule } from "../rule.js";
import { flaggedStages, insightsOf, nothingInRun } from "./helpers.js";

const SIMPLIFY: Fix = {
  title: "Serve the query from a small, simple table",
  detail:
    "Precompute its joins and aggregates in a partitioned table or a materialized view, and read only the columns " +
    "and dates that it shows. Not worth it if the query is fast enough as it is.",
};

const resize = (title: string): Fix => ({
  title,
  detail: "BI Engine is billed by the GiB-hour for each project and location, whether it is used or not.",
});

const REASONS = new Map<string | undefined, { readonly words: string; readonly fix: Fix }>([
  [
    "NO_RESERVATION",
    { words: "The project has no BI Engine capacity here.", fix: resize("Reserve BI Engine capacity") },
  ],
  [
    "INSUFFICIENT_RESERVATION",
    { words: "BI Engine has too little memory for the data.", fix: resize("Raise the BI Engine capacity") },
  ],
  ["UNSUPPORTED_SQL_TEXT", { words: "The query uses SQL that BI Engine does not support.", fix: SIMPLIFY }],
  ["INPUT_TOO_LARGE", { words: "An input is too large for BI Engine.", fix: SIMPLIFY }],
  [
    "TABLE_EXCLUDED",
    {
      words: "A table is not among BI Engine's preferred tables.",
      fix: {
        title: "Add the query's tables to the preferred tables",
        detail: "Every table of a join must be on the list. Not if the list is there to keep the memory for others.",
      },
    },
  ],
]);

export const biEngineFallback = jobRule({
  id: "bi-engine-fallback",
  summary: "BI Engine could not speed up a recurring query.",
  pastTense: "was not served by BI Engine",
  needs: [["query_info"]],
  explains: ["slot-regression"],
  options: z.object({}),
  judge(job, { workload }) {
    const insights = insightsOf(job, "bi-engine");
    if (insights.length === 0) return nothingInRun(job);
    if (workload.kind !== "pipeline") return CLEAN;

    const reasons = insights.flatMap((insight) => insight.reasons);
    const known = [...new Set(reasons.flatMap(({ code }) => REASONS.get(code) ?? []))];
    const message = reasons.find((reason) => reason.message)?.message;
    return found({
      headline: "falls back from BI Engine",
      summary: sentences("All or part of it ran on ordinary slots.", message && `BigQuery says: ${message}`),
      explanation: sentences(...known.map(({ words }) => words)) || undefined,
      stage: flaggedStages(job, insights)[0]?.name,
      evidence: { measures: measures({ slotTime: [job.slotMs, "slot-ms"] }) },
      cost: {},
      infoOnly: true,
      fixes: known.length > 0 ? [...new Set(known.map(({ fix }) => fix))] : [SIMPLIFY],
    });
  },
});
