// The engine's entry point: stores one batch of job history, runs the rules on it, and returns the events.
import { forgetTableUses } from "../tables/uses.js";
import { listCountable, scopesOfBatch } from "../usage/history/record.js";
import { applyRetention } from "../workloads/catalog.js";
import { resolveExports } from "../workloads/export-schedules.js";
import { REPLACEABLE_MS } from "../workloads/history/history.js";
import { scopeKey } from "../workloads/scope.js";
import { markMainStatements, resolveFailedScripts } from "../workloads/scripts.js";
import { type ResolvedBatch, forgetTemplates, resolveVolatile } from "../workloads/volatile/index.js";
import { resolveTaskNames } from "../workloads/volatile/task-names.js";
import { assignIncidents } from "./assign-incidents.js";
import { type Batch, coverageOf } from "./batch.js";
import { type BatchResult, createContext } from "./context.js";
import { expireFindings, resolveEndedJobs } from "./expiry.js";
import { linkVersions } from "./link-versions.js";
import { recordBatch } from "./record-batch.js";
import { type Settings, calendarOf } from "./settings.js";
import { type EngineState, readUntilMs } from "./state.js";
import { trackIdleSubjects } from "./track-idle.js";
import { type PooledVerdicts, trackPools } from "./track-pools.js";
import { recordActivities, trackSchedules } from "./track-schedules.js";
import { trackTables } from "./track-tables.js";
import { trackWorkload } from "./track-workload.js";
import { splitByWorkload } from "./workload-batch.js";

/** Changes `state` in place, and does no I/O: the parts of `partsOfBatch` must be loaded. Events are dated at the batch's `untilMs`. */
export function advance(state: EngineState, read: Batch, settings: Settings): BatchResult & ResolvedBatch {
  const counted = listCountable(state.usage, read, read.summaries);
  const calendar = calendarOf(settings);
  const named = resolveTaskNames(state, resolveExports(state, counted, calendar));
  const { summaries: stable, earlier } = resolveVolatile(state, named);
  const summaries = resolveFailedScripts(state, stable, calendar);
  const batch = { ...read, summaries };
  const context = createContext(state, settings, batch);
  const { errors, charts, suppressed } = context;
  const covers = coverageOf(batch, settings);

  const readBefore = scopesOfBatch(batch).map((scope) => state.read.get(scopeKey(scope))?.untilMs ?? 0);
  const previousMs = batch.scope ? Math.min(...readBefore) : (readUntilMs(state) ?? 0);
  const stored = recordBatch(state, batch, covers, settings);
  markMainStatements(stored);
  const hours = new Map([...stored].filter(([{ unaudited }]) => !unaudited));
  const versions = linkVersions(context, [...hours.keys()], earlier);
  recordActivities(context, stored, versions);

  const pooled: PooledVerdicts = new Map();
  for (const workload of splitByWorkload(context, hours, versions, batch.open ?? [])) {
    trackWorkload(context, workload, pooled);
  }
  trackPools(context, batch.summaries, pooled);

  trackIdleSubjects(context, versions, covers);
  trackSchedules(context, batch, versions, covers);
  if (batch.open) resolveEndedJobs(context, batch.open, covers);
  trackTables(context, batch, hours, previousMs);
  expireFindings(context, batch, versions, covers);
  const events = assignIncidents(context);
  applyRetention(state, batch.untilMs - REPLACEABLE_MS, covers, calendar);
  forgetTableUses(state, batch.untilMs, covers);
  forgetTemplates(state, batch.untilMs - REPLACEABLE_MS, covers);
  return { events, errors, charts, suppressed, summaries, earlier };
}
