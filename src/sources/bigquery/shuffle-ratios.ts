// Reads from the timeline how much of the shuffle memory the heaviest jobs held, for `shuffle-pressure` to judge.
import { sum } from "../../base/statistics.js";
import { GIB, MINUTE, floorTo } from "../../base/units.js";
import { type Settings, optionsFor } from "../../engine/settings.js";
import { type Job, elapsedMsOf } from "../../job/job.js";
import { SUSTAINED_MINUTES, isShortOfShuffle, shufflePressure } from "../../rules/job/shuffle-pressure.js";
import type { HourSummary } from "../../workloads/hour-summary.js";
import type { Scope } from "../../workloads/scope.js";
import type { Client } from "./client.js";
import { type Query, type Range, createdIn, rangeParameters, viewName } from "./view.js";
import { creationRanges } from "./windows.js";

/** A job that shuffles less in all cannot fill the shuffle memory of a pool. */
const MIN_SHUFFLED_BYTES = GIB;
const MAX_JOBS = 200;

const shuffledBytesOf = ({ stages = [] }: Job) => sum(stages.map((stage) => stage.shuffledBytes ?? 0));

/** The jobs in evidence for which a high ratio is possible, and would change the rule's verdict. Heaviest first. */
export function pickHeavyJobs(summaries: readonly HourSummary[], settings: Settings): Job[] {
  const mayMatter = (job: Job) =>
    (elapsedMsOf(job) ?? 0) >= SUSTAINED_MINUTES * MINUTE &&
    shuffledBytesOf(job) >= MIN_SHUFFLED_BYTES &&
    !isShortOfShuffle(job);
  return summaries
    .flatMap(({ identity, evidence }) =>
      evidence.filter(mayMatter).filter(() => optionsFor(shufflePressure, identity, settings)),
    )
    .sort((a, b) => shuffledBytesOf(b) - shuffledBytesOf(a))
    .slice(0, MAX_JOBS);
}

/** The minutes in which some jobs were created. There must be at least one job. */
export function creationRangesOf(jobs: readonly Job[]): Range[] {
  const minutesMs = jobs.map(({ createdMs }) => floorTo(createdMs, MINUTE));
  const fromMs = Math.max(...minutesMs);
  return creationRanges({ fromMs, toMs: fromMs + MINUTE }, minutesMs);
}

/** For each job, the highest mean ratio that it reached in each of `SUSTAINED_MINUTES` minutes. */
export function shuffleRatioQuery(scope: Scope, created: readonly Range[], jobIds: readonly string[]): Query {
  const sql = `
SELECT job_id,
  ARRAY_AGG(ratio ORDER BY ratio DESC LIMIT ${SUSTAINED_MINUTES})[SAFE_OFFSET(${SUSTAINED_MINUTES - 1})] AS sustained
FROM (
  SELECT job_id, TIMESTAMP_TRUNC(period_start, MINUTE) AS period_minute, AVG(period_shuffle_ram_usage_ratio) AS ratio
  FROM ${viewName(scope, "JOBS_TIMELINE_BY_PROJECT")}
  WHERE ${createdIn(created, "job_creation_time")} AND job_id IN UNNEST(@job_ids)
  GROUP BY job_id, period_minute)
WHERE ratio > 0
GROUP BY job_id`;
  return { purpose: "shuffle", sql, parameters: { ...rangeParameters(created), job_ids: jobIds } };
}

/** By job id. A job for which the timeline has no ratio is left out. */
export async function readShuffleRatios(client: Client, scope: Scope, jobs: readonly Job[], signal?: AbortSignal) {
  const ids = jobs.map(({ id }) => id);
  const { rows, cost } = await client.all(scope, shuffleRatioQuery(scope, creationRangesOf(jobs), ids), signal);
  const measured = (rows as { job_id: string; sustained: number | null }[]).filter((row) => row.sustained !== null);
  return { ratios: new Map(measured.map((row) => [row.job_id, row.sustained])), cost };
}

export const withShuffleRatios = (
  summaries: readonly HourSummary[],
  ratios: ReadonlyMap<string, number | null>,
): HourSummary[] =>
  summaries.map((summary) => {
    if (!summary.evidence.some(({ id }) => ratios.has(id))) return summary;
    const evidence = summary.evidence.map((job) =>
      ratios.has(job.id) ? { ...job, shuffleRatio: ratios.get(job.id) } : job,
    );
    return { ...summary, evidence, typical: evidence.find(({ id }) => id === summary.typical?.id) };
  });
