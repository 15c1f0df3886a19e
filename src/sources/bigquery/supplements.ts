// Adds to a slice what takes a query of its own: shuffle use, and continuous queries. A failure is only a warning.
import type { HourSummary } from "../../workloads/hour-summary.js";
import { type Scope, scopeKey } from "../../workloads/scope.js";
import type { Slice } from "../source.js";
import { readContinuous } from "./continuous.js";
import { BigQueryError, asResult } from "./errors.js";
import type { FeedContext } from "./feed-context.js";
import { pickHeavyJobs, readShuffleRatios, withShuffleRatios } from "./shuffle-ratios.js";

export function createSupplements(scope: Scope, { client, config, report }: FeedContext) {
  const key = scopeKey(scope);
  /** After one failure the timeline is left alone, since each slice of a backfill could wait for a timeout. */
  let canReadTimeline = true;

  /** A failure leaves the rule unable to tell about those jobs. */
  async function addShuffleRatios(summaries: HourSummary[], signal?: AbortSignal) {
    const jobs = pickHeavyJobs(summaries, config);
    const withUnknown = () => withShuffleRatios(summaries, new Map(jobs.map(({ id }) => [id, null])));
    if (jobs.length === 0) return { summaries, bytesBilled: 0 };
    if (!canReadTimeline) return { summaries: withUnknown(), bytesBilled: 0 };
    try {
      const { ratios, cost } = await readShuffleRatios(client, scope, jobs, signal);
      return { summaries: withShuffleRatios(summaries, ratios), bytesBilled: cost.bytesBilled };
    } catch (error) {
      // At a cycle's deadline the slice is kept, since a timeline that is always slow must not hold the feed back.
      const failure = error instanceof BigQueryError ? error : undefined;
      if (!failure && !signal?.aborted) throw error;
      const reason = failure?.message ?? "Time ran out.";
      report.warning(`The shuffle use of some jobs in ${key} was not checked. ${reason}`, "shuffle");
      canReadTimeline = false;
      return { summaries: withUnknown(), bytesBilled: failure?.bytesBilled ?? 0 };
    }
  }

  /** After a failure, the next cycle counts all that they have used meanwhile. */
  async function addContinuous(
    { batch, cursor, bytesBilled }: Slice,
    sinceMs: number,
    signal?: AbortSignal,
  ): Promise<Slice> {
    const minutesMs = cursor.continuousSinceMs ?? [];
    const read =
      minutesMs.length > 0 && (await readContinuous(client, scope, minutesMs, batch.untilMs, signal).catch(asResult));
    if (read instanceof BigQueryError)
      report.warning(`The continuous queries of ${key} were not counted. ${read.message}`);
    if (!read || read instanceof BigQueryError) return { batch, cursor, bytesBilled };
    if (read.unseen.length > 0)
      report.warning(
        `A continuous query of ${key} is no longer in the view. Its slot time will be counted if it comes back.`,
      );
    return {
      batch: { ...batch, continuous: { sinceMs, jobs: read.jobs } },
      cursor: { ...cursor, continuousSinceMs: [...read.running, ...read.unseen] },
      bytesBilled: bytesBilled + read.bytesBilled,
    };
  }

  return { addShuffleRatios, addContinuous };
}
