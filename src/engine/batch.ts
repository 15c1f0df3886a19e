// Defines a batch, and decides which projects' workloads may age or expire during it.
import { groupBy } from "../base/collections.js";
import type { Job } from "../job/job.js";
import { type UsageBatch, scopesOfBatch } from "../usage/history/record.js";
import type { HourSummary } from "../workloads/hour-summary.js";
import { type Located, type Scope, scopeKey, scopesOf } from "../workloads/scope.js";
import type { Subject } from "../workloads/subject.js";
import type { Settings } from "./settings.js";

/** Workloads outside its scope neither age nor expire. */
export interface Batch extends UsageBatch {
  /** Oldest first. */
  readonly summaries: readonly HourSummary[];
  /** Queued or running at `untilMs`, without scripts and jobs that are not audited. Undefined if that was not read. */
  readonly open?: readonly Job[];
  /** For a batch with no scope: its input goes on to `untilMs`. Otherwise hours with no jobs may be the end of an export. */
  readonly complete?: boolean;
  /** The view's columns that the input has. A rule that needs others is off. Undefined when it has them all. */
  readonly columns?: ReadonlySet<string>;
}

export const watchedScopes = ({ projects }: Pick<Settings, "projects">): Set<string> =>
  new Set(scopesOf(projects).map(scopeKey));

/** Whether a batch shows that time has passed for something, so that it may age or expire. */
export type Covers = (located: Located & Pick<Subject, "projects">) => boolean;

/** It is asked about every workload of every project, so it builds no key. */
function isInAny(scopes: readonly Scope[]): Covers {
  const regions = groupBy(scopes, ({ project }): Located["project"] => project);
  const has = (project: Located["project"], region: Located["region"]) =>
    regions.get(project)?.some((scope) => scope.region === region) ?? false;
  return ({ project, region, projects }) =>
    projects?.length ? projects.some((one) => has(one, region)) : has(project, region);
}

/** Whether a batch has the jobs of something's project, or of one of its projects. */
export const readIn = (batch: Pick<Batch, "scope">): Covers =>
  batch.scope ? isInAny(scopesOfBatch(batch)) : () => true;

export function coverageOf(batch: Batch, settings: Settings): Covers {
  if (!batch.scope) return () => true;
  const [isWatched, isRead] = [isInAny(scopesOf(settings.projects)), readIn(batch)];
  const agesOthers = scopesOfBatch(batch).some(isWatched);
  // A project that was removed from the configuration gets no batches, so it ages during any other project's batch.
  return (located) => isRead(located) || (agesOthers && !isWatched(located));
}
