// Splits a batch into the part that belongs to each workload.
import { flatten, groupBy, lazy } from "../base/collections.js";
import type { Job } from "../job/job.js";
import type { HourSummary } from "../workloads/hour-summary.js";
import { identify } from "../workloads/identity.js";
import type { Subject } from "../workloads/subject.js";
import { type FindSimilar, createFindSimilar, findLikelyPredecessor, indexEditable } from "../workloads/versions.js";
import { resolveIdentity } from "../workloads/volatile/index.js";
import { type Statement, type Workload, refOf, workloadOf } from "../workloads/workload.js";
import type { BatchContext } from "./context.js";
import type { VersionsById } from "./link-versions.js";

export interface WorkloadBatch {
  readonly ref: Subject;
  /** Undefined for an open job whose statement has never finished. */
  readonly workload?: Workload;
  readonly hours: readonly HourSummary[];
  /** Its jobs that are queued or running. */
  readonly open: readonly Job[];
  /** The rules that had a finding on it before this batch, open or closed. */
  readonly rulesWithFindings: ReadonlySet<string>;
  /** For a new statement: the workload that it is probably an edit of. */
  readonly likelyPredecessorId: () => string | undefined;
}

/** A runaway job is most often the first run of an edit, so an unknown statement is matched to the one most like it. */
function groupOpenJobs({ state, settings }: BatchContext, jobs: readonly Job[], findSimilar: FindSimilar) {
  const identified = jobs.map((job) => ({
    job,
    identity: resolveIdentity(state, identify(job, settings.workloadLabels)),
  }));
  return groupBy(identified, ({ identity }) => {
    const statement = state.statements.get(identity.fingerprint) ?? findSimilar(identity);
    return statement?.workloadId ?? identity.fingerprint;
  });
}

export function* splitByWorkload(
  context: BatchContext,
  hours: ReadonlyMap<Statement, readonly HourSummary[]>,
  versionsById: VersionsById,
  openJobs: readonly Job[],
): Generator<WorkloadBatch> {
  const findSimilar = createFindSimilar(indexEditable(context.state));
  const open = groupOpenJobs(context, openJobs, findSimilar);
  const entries = groupBy(context.state.ledger.entries(), ({ finding }) => finding.workload.id);
  for (const id of new Set([...Array.from(hours.keys(), ({ workloadId }) => workloadId), ...open.keys()])) {
    const versions = versionsById.get(id);
    const workload = versions && workloadOf(versions, context.calendar);
    const jobs = open.get(id);
    const ref = workload?.ref() ?? (jobs && refOf(jobs[0].identity));
    if (!ref) continue;
    yield {
      ref,
      workload,
      hours: flatten(versions?.map((statement) => hours.get(statement) ?? []) ?? []),
      open: jobs?.map(({ job }) => job) ?? [],
      rulesWithFindings: new Set(entries.get(id)?.map(({ finding }) => finding.rule)),
      likelyPredecessorId: lazy(() =>
        versions?.length === 1 ? findLikelyPredecessor(findSimilar, versions[0])?.workloadId : undefined,
      ),
    };
  }
}
