// Turns a detection in one job into the title, links and severity of a finding.
import { groupBy } from "../../base/collections.js";
import { WEEK, isoTime } from "../../base/units.js";
import { type Finding, type Impact, type Victim, atLeast } from "../../findings/finding.js";
import { linksTo } from "../../findings/links.js";
import { endOf } from "../../job/job.js";
import type { JobRule } from "../../rules/rule.js";
import type { ProblemReport } from "../../rules/tracker.js";
import { hasDevelopmentName } from "../../workloads/development.js";
import { identify } from "../../workloads/identity.js";
import type { Workload } from "../../workloads/workload.js";
import { type BatchContext, severityFor } from "../context.js";
import type { DetectedJob } from "./judge.js";

export type JobReport = ProblemReport & Pick<Finding, "severity" | "workload" | "jobIds" | "running">;

export function reportJob(
  context: BatchContext,
  rule: JobRule,
  detected: DetectedJob,
  impact: Impact,
  history?: Workload,
): JobReport {
  const { detection, job } = detected;
  const workload = rule.pooled ? context.pools.slotsOf(job) : detected.workload;
  const unfinished = job.state !== "DONE";
  const running = unfinished && !rule.pooled;
  // Only a production pipeline's failure is critical in itself: whoever ran anything else has seen the error.
  const failed =
    impact.failed &&
    !(history?.isDevelopment() ?? hasDevelopmentName(job, identify(job, context.settings.workloadLabels)));
  const graded = severityFor(context, workload, { ...impact, failed: failed && detected.workload.kind === "pipeline" });
  const raised = (failed || running || detection.urgent) && !atLeast(graded, "warning") ? "warning" : graded;
  return {
    severity: detection.infoOnly ? "info" : raised,
    title: `${workload.name} ${detection.headline}`,
    summary: detection.summary,
    explanation: detection.explanation,
    workload,
    jobIds: [job.id],
    links: linksTo(detected.workload, { [unfinished ? "Running job" : "Open the job"]: job.id }),
    stage: detection.stage,
    evidence: detection.evidence,
    impact,
    fixes: detection.fixes,
    running,
    lastSeenAt: isoTime(unfinished ? context.nowMs : endOf(job)),
  };
}

const MAX_VICTIMS = 10;

/** The workloads that waited in a pool during the last week, each with its longest delay. */
export function listVictims(detected: readonly DetectedJob[], earlier: readonly Victim[], nowMs: number): Victim[] {
  const added = detected.map(({ workload: { id, name, kind }, job, detection }) => {
    const at = isoTime(job.state === "DONE" ? endOf(job) : nowMs);
    return { id, name, kind, jobId: job.id, delayMs: Math.round(detection.cost.delayMs ?? 0), at };
  });
  const all = [...added, ...earlier.filter(({ at }) => Date.parse(at) > nowMs - WEEK)];
  const byWorkload = groupBy(
    all.sort((a, b) => b.delayMs - a.delayMs),
    ({ id }) => id,
  );
  return Array.from(byWorkload.values(), ([worst]) => worst).slice(0, MAX_VICTIMS);
}
