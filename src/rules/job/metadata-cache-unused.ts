// Finds large reads that did not use the column metadata index.
import { z } from "zod";
import { largest } from "../../base/statistics.js";
import { sentences } from "../../base/text.js";
import { GIB, formatBytes } from "../../base/units.js";
import { measures } from "../../findings/measures.js";
import { NOT_ENABLED, gainsFromIndex, metadataCacheFixes } from "../../fixes/metadata-cache.js";
import { filterColumnsOf, listTables, planOf, shortTable } from "../../job/plan/index.js";
import { threshold } from "../options.js";
import { cannotTell, found, jobRule } from "../rule.js";
import { nothingInRun } from "./helpers.js";

/** The third reason, OTHER_REASON, mostly means a table that is too small to be indexed. */
const WHY: Readonly<Record<string, string>> = {
  EXCEEDED_MAX_STALENESS: "The index was too stale to use",
  [NOT_ENABLED]: "Metadata caching is switched off for the table",
};

const UNREPORTED = cannotTell("the job has no metadata cache statistics");

export const metadataCacheUnused = jobRule({
  id: "metadata-cache-unused",
  summary: "A large read went without the column metadata index, as it was stale or switched off.",
  pastTense: "did not use a metadata index",
  needs: [["metadata_cache_statistics"]],
  explains: ["poor-pruning", "slot-regression", "bytes-regression"],
  options: z.object({
    minGib: threshold(10, "The least that the job reads."),
    minRows: threshold(1_000_000, "The fewest rows read by the table's stage, where the plan shows it."),
  }),
  judge(job, { options }) {
    if (!job.metadataCache || job.bytesProcessed === undefined) return UNREPORTED;
    if (!gainsFromIndex(job.statementType)) return nothingInRun(job);
    const unused = job.metadataCache.filter(({ unusedReason }) => unusedReason && Object.hasOwn(WHY, unusedReason));
    if (unused.length === 0 || job.bytesProcessed < options.minGib * GIB) return nothingInRun(job);
    const plan = planOf(job);
    const reads = unused
      .map((use) => {
        const readers = plan?.nodes.filter(({ tables }) => tables.includes(use.table)) ?? [];
        return { use, node: largest(readers, ({ stage }) => stage.recordsRead) };
      })
      .filter(({ node }) => (node?.stage.recordsRead ?? Infinity) >= options.minRows);
    const worst = largest(reads, ({ node }) => node?.stage.recordsRead);
    if (!worst) return nothingInRun(job);

    const { use, node } = worst;
    const tables = [...new Set([use, ...reads.map((read) => read.use)].map(({ table }) => table))];
    return found({
      headline: `reads ${shortTable(use.table)} without its metadata index`,
      summary: sentences(
        `The job read ${formatBytes(job.bytesProcessed)}, and did not use the column metadata index of ${listTables(tables)}.`,
        use.explanation && `BigQuery says: ${use.explanation}`,
      ),
      explanation: `${WHY[use.unusedReason ?? ""] ?? ""}, so BigQuery had to look at the table's files to know which to skip.`,
      stage: node?.stage.name,
      evidence: {
        measures: measures({ read: [job.bytesProcessed, "bytes"], rowsRead: [node?.stage.recordsRead, "rows"] }),
        tables,
      },
      // One job cannot show what the index would have saved. A regression with this cause can.
      cost: {},
      fixes: metadataCacheFixes(job, [use], plan && node && filterColumnsOf(plan, node, use.table)),
    });
  },
});
