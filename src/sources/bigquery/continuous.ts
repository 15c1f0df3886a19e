// Reads the slot time so far of continuous queries. They run for too long to be followed by the summary query.
import { DAY, MINUTE, floorTo } from "../../base/units.js";
import type { Scope } from "../../workloads/scope.js";
import { decodeRow } from "../row/index.js";
import type { Client } from "./client.js";
import { type Query, createdIn, rangeParameters, viewName } from "./view.js";
import { creationRanges } from "./windows.js";

export function continuousQuery(scope: Scope, minutesMs: readonly number[]): Query {
  const lastMs = Math.max(...minutesMs);
  const ranges = creationRanges({ fromMs: lastMs, toMs: lastMs + MINUTE }, minutesMs);
  const sql = `
SELECT TO_JSON_STRING(STRUCT(project_id, job_id, user_email, principal_subject, job_type, state, creation_time,
  start_time, end_time, reservation_id, edition, total_slot_ms, continuous, labels)) AS job
FROM ${viewName(scope)}
WHERE ${createdIn(ranges)} AND continuous`;
  return { purpose: "continuous", sql, parameters: rangeParameters(ranges) };
}

/** Google stops a continuous query after this long. */
const LONGEST_MS = 150 * DAY;

/**
 * `running` are the creation minutes of those that had not ended by `untilMs`, and `unseen` of those that the view lacks.
 * Google keeps the data of a running one for only two days, so its row may be gone until it ends.
 */
export async function readContinuous(
  client: Client,
  scope: Scope,
  minutesMs: readonly number[],
  untilMs: number,
  signal?: AbortSignal,
) {
  const { rows, cost } = await client.all(scope, continuousQuery(scope, minutesMs), signal);
  const jobs = (rows as { job: string }[]).map(({ job }) =>
    decodeRow({ ...(JSON.parse(job) as object), region: scope.region }),
  );
  const running = jobs
    .filter(({ endedMs = Infinity }) => endedMs > untilMs)
    .map(({ createdMs }) => floorTo(createdMs, MINUTE));
  const seen = new Set(jobs.map(({ createdMs }) => floorTo(createdMs, MINUTE)));
  const unseen = minutesMs.filter((ms) => !seen.has(ms) && untilMs - ms <= LONGEST_MS + DAY);
  return { jobs, running, unseen, bytesBilled: cost.bytesBilled };
}
