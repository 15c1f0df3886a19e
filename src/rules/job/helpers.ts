// Reads a job's stages and insights for the job rules, and gives their verdict when they find nothing.

import { isoTime } from "../../base/units.js";
import type { Evidence, Window } from "../../findings/finding.js";
import type { Insight, Job, Stage } from "../../job/job.js";
import { type Keyed, hasFigures, qualifiedKeysOf, tablesOf } from "../../job/plan/index.js";
import { CLEAN, type Verdict, cannotTell } from "../rule.js";

const NONE: readonly never[] = [];
const NO_PLAN = cannotTell("the job has no plan");
const UNFINISHED = cannotTell("the job failed before its plan ran to the end");

/** The stages whose figures can be trusted. */
export const soundStages = ({ stages, error }: Job): readonly Stage[] =>
  stages && (!error || hasFigures(stages)) ? stages : NONE;

/** The verdict when nothing was found. Only a plan that ran to its end shows that the problem is not there. */
export const nothingInPlan = (job: Job): Verdict => (!job.stages ? NO_PLAN : job.error ? UNFINISHED : CLEAN);

/** The same for a rule that needs no plan: only a run that did its work shows that the problem is gone. */
export const nothingInRun = (job: Job): Verdict =>
  job.error || job.cacheHit ? cannotTell(job.error ? "the job failed" : "the job was answered from the cache") : CLEAN;

export const insightsOf = <K extends Insight["kind"]>(job: Job, kind: K): readonly (Insight & { kind: K })[] =>
  job.insights?.filter((insight): insight is Insight & { kind: K } => insight.kind === kind) ?? NONE;

/** The stages that insights name. */
export function flaggedStages(job: Job, insights: readonly Insight[]): Stage[] {
  const ids = new Set(insights.map(({ stageId }) => stageId));
  return job.stages?.filter(({ id }) => ids.has(id)) ?? [];
}

export const namesIn = (...sides: readonly Keyed[]): Pick<Evidence, "tables" | "keys"> => ({
  tables: tablesOf(...sides),
  keys: qualifiedKeysOf(...sides),
});

export const windowOf = (job: Job, resource: Window["resource"], fromMs: number, toMs: number): Window => ({
  resource,
  jobId: job.id,
  project: job.project ?? null,
  region: job.region ?? null,
  reservation: job.reservation ?? null,
  from: isoTime(fromMs),
  to: isoTime(Math.max(fromMs, toMs)),
});

/** From the first start to the last end of some stages, or the whole run when they have no times. */
export function spanOf(job: Job, stages: readonly Stage[], nowMs: number): [fromMs: number, toMs: number] {
  const starts = stages.flatMap((stage) => stage.startMs || []);
  const ends = stages.flatMap((stage) => stage.endMs || []);
  const toMs = job.endedMs ?? (job.state === "DONE" ? job.createdMs : nowMs);
  return starts.length > 0 && ends.length === starts.length
    ? [Math.min(...starts), Math.max(...ends)]
    : [job.startedMs ?? job.createdMs, toMs];
}
