// Selects and judges the jobs for `slotwatch inspect`, and builds its JSON result.
import { InputError } from "../base/errors.js";
import { largest, sumOf } from "../base/statistics.js";
import { isoTime } from "../base/units.js";
import type { Config } from "../config/index.js";
import { lookUpNeighbours } from "../engine/add-neighbours.js";
import { judgeJob } from "../engine/jobs/single-job.js";
import type { RuleError } from "../engine/result.js";
import type { Settings } from "../engine/settings.js";
import type { Finding } from "../findings/finding.js";
import { byImpact } from "../findings/impact.js";
import { isDated } from "../job/facts.js";
import { type Job, elapsedMsOf, isScript } from "../job/job.js";
import { type Plan, type PlanNode, describeJoins, describeNode, planOf } from "../job/plan/index.js";
import type { Source } from "../sources/source.js";

export interface JobReference {
  readonly project?: string;
  readonly region?: string;
  readonly jobId: string;
}

/** A bare id, `project:LOCATION.id` as BigQuery prints it, or a link to the job in the console. */
export function parseJobReference(text: string): JobReference | undefined {
  const link = URL.canParse(text) ? new URL(text).searchParams : undefined;
  const linked = /^bq:(?:([\w-]+):)?([\w-]+)$/.exec(link?.get("j") ?? "");
  const [, project = link?.get("project") ?? undefined, region, jobId] = linked
    ? [text, undefined, ...linked.slice(1)]
    : (/^(?:([\w.:-]+):(?:([\w-]+)\.)?)?([\w-]+)$/.exec(text) ?? []);
  return jobId ? { project, region: region?.toLowerCase(), jobId } : undefined;
}

/** Completes a reference from `defaults`, or else from the only project and region of the configuration. */
export function locateJob(
  reference: JobReference,
  defaults: Omit<JobReference, "jobId">,
  { projects }: Pick<Config, "projects">,
): Required<JobReference> | undefined {
  const only = <T>(items: readonly T[] = []) => (items.length === 1 ? items[0] : undefined);
  const project = reference.project ?? defaults.project ?? only(projects)?.id;
  const region = reference.region ?? defaults.region ?? only(projects.find(({ id }) => id === project)?.regions);
  return project && region ? { project, region, jobId: reference.jobId } : undefined;
}

/** The job with that id, or else the costliest, and a script's children with it. */
export function chooseJobs(jobs: readonly Job[], jobId?: string): Job[] {
  const families = new Map<string, Job[]>();
  for (const job of jobs) {
    const key = job.id === jobId ? job.id : (job.parentId ?? job.id);
    const family = families.get(key) ?? [];
    if (job.id === key) family.unshift(job);
    else family.push(job);
    families.set(key, family);
  }
  const figure = jobs.some(({ slotMs }) => slotMs) ? "slotMs" : "bytesProcessed";
  const costOf = (family: readonly Job[]) =>
    sumOf(family, (job) => (isScript(job) && family.length > 1 ? 0 : job[figure]));
  const chosen = jobId === undefined ? largest([...families.values()], costOf) : families.get(jobId);
  if (!chosen) throw new InputError(jobId === undefined ? "The input has no job." : `The input has no job ${jobId}.`);
  return chosen;
}

/** A statement that a script runs many times gets one finding, from its worst run. */
export function judgeJobs(jobs: readonly Job[], settings: Settings, nowMs: number, errors: RuleError[]): Finding[] {
  const worst = new Map<string, Finding>();
  // A finding must have a time, so that of an undated job takes the time at which it was judged.
  const judge = (job: Job) =>
    judgeJob(job, settings, nowMs, errors).map((found) =>
      isDated(job) ? found : { ...found, lastSeenAt: found.openedAt },
    );
  for (const finding of jobs.flatMap(judge).sort(byImpact)) {
    if (!worst.has(finding.id)) worst.set(finding.id, finding);
  }
  return [...worst.values()];
}

/**
 * Adds the jobs that ran at the same time. The source is opened only if a finding is about a shortage of slots or
 * shuffle.
 */
export async function attachNeighbours(findings: readonly Finding[], open: () => Promise<Source>): Promise<Finding[]> {
  if (!findings.some(({ evidence }) => evidence.window)) return [...findings];
  const source = await open();
  const detailed = await lookUpNeighbours(findings, source).finally(() => source.close());
  return findings.map((finding) => detailed.get(finding) ?? finding);
}

export const stageJson = (plan: Plan, node: PlanNode) => ({
  id: node.stage.id,
  name: node.stage.name,
  status: node.stage.status ?? null,
  description: describeNode(node).join("; "),
  inputs: node.inputs.map(({ stage }) => stage.id),
  folded: node.folded.map(({ id }) => id),
  tables: node.tables,
  slotMs: node.slotMs ?? null,
  ownMs: node.stage.endMs === undefined ? null : node.ownMs,
  rowsRead: node.stage.recordsRead ?? null,
  rowsWritten: node.stage.recordsWritten ?? null,
  computeMsAvg: node.stage.computeMsAvg ?? null,
  computeMsMax: node.stage.computeMsMax ?? null,
  shuffledBytes: node.stage.shuffledBytes ?? null,
  spilledBytes: node.spilledBytes ?? null,
  bottleneck: node === plan.bottleneck,
  waitedFor: node.waitedFor?.stage.id ?? null,
});

function stagesJson(job: Job) {
  const plan = planOf(job);
  const critical = new Set(plan?.criticalPath);
  return plan?.nodes.map((node) => ({ ...stageJson(plan, node), critical: critical.has(node) })) ?? null;
}

export const jobJson = (job: Job) => ({
  id: job.id,
  project: job.project ?? null,
  region: job.region ?? null,
  parentId: job.parentId ?? null,
  statementType: job.statementType ?? null,
  state: job.state,
  failure: job.error?.kind ?? null,
  createdAt: isDated(job) ? isoTime(job.createdMs) : null,
  elapsedMs: elapsedMsOf(job) ?? null,
  slotMs: job.slotMs ?? null,
  bytesProcessed: job.bytesProcessed ?? null,
});

/** What `inspect --format json` prints. Fields may be added, never renamed. */
export const inspectionOf = (jobs: readonly Job[], findings: readonly Finding[]) => ({
  schemaVersion: 1,
  jobs: jobs.map((job) => ({ ...jobJson(job), stages: stagesJson(job), joins: describeJoins(job) })),
  findings,
});
