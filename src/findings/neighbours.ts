// Works out which other jobs held the slots or the shuffle while one job was short of them, and words the result.
import { groupBy } from "../base/collections.js";
import { sum } from "../base/statistics.js";
import { formatPercent, plural } from "../base/units.js";
import type { Fix } from "../fixes/fix.js";
import { type Job, isScript } from "../job/job.js";
import { maskVolatile } from "../job/sql-text.js";
import { identify } from "../workloads/identity.js";
import type { Finding, Neighbours, Window } from "./finding.js";

const MAX_HOLDERS = 5;
/** Moving a workload with a smaller share would change nothing, so the sentence does not point at it. */
const MIN_NAMED_SHARE = 0.05;
/** Every stage has runnable work for a moment as it starts, so only a wait for most of the time shows a shortage. */
const MIN_RUNNABLE_SHARE = 0.5;

/** The slot time or shuffle that a job held in a window, taking its use to be even over its life. */
export function overlapOf(job: Job, window: Window): number {
  const [fromMs, toMs] = [Date.parse(window.from), Date.parse(window.to)];
  const startMs = job.startedMs ?? job.createdMs;
  const endMs = job.endedMs ?? toMs;
  const sharedMs = Math.min(endMs, toMs) - Math.max(startMs, fromMs);
  if (sharedMs <= 0 || isScript(job)) return 0;
  if (window.resource === "slots") return ((job.slotMs ?? 0) * sharedMs) / (endMs - startMs);
  // Shuffle is held, not used up, so it counts for as long as the job overlaps.
  return (sum((job.stages ?? []).map((stage) => stage.shuffledBytes ?? 0)) * sharedMs) / (toMs - fromMs);
}

interface Use {
  readonly job: Job;
  readonly amount: number;
  /** How many jobs of the same statement and principal `job` stands for. One by default. */
  readonly jobs?: number;
}

export interface Occupancy extends Pick<Neighbours, "basis" | "projects" | "peakShuffleRatio" | "runnableShare"> {
  /** The window's own job among them. Amounts are in any one unit. */
  readonly uses: readonly Use[];
}

type Group = NonNullable<Neighbours["groups"]>[number];

const GROUP_NAMES: Record<Group["kind"], (job: Job) => string | undefined> = {
  principal: (job) => job.principal,
  dag: (job) => maskVolatile(job.labels["airflow-dag"] ?? ""),
};

const byShare = (a: { share: number }, b: { share: number }) => b.share - a.share;

function rollUp(uses: readonly Use[], kind: Group["kind"], total: number): Group[] {
  const groups = [...groupBy(uses, ({ job }) => GROUP_NAMES[kind](job))].flatMap(([name, members]) => {
    const jobs = sum(members.map((use) => use.jobs ?? 1));
    return name ? { kind, name, jobs, share: sum(members.map(({ amount }) => amount)) / total } : [];
  });
  return groups.sort(byShare).slice(0, MAX_HOLDERS);
}

export function rankNeighbours(window: Window, occupancy: Occupancy, workloadLabels: readonly string[]): Neighbours {
  const { basis, projects, peakShuffleRatio, runnableShare = null } = occupancy;
  const uses = occupancy.uses.filter(({ amount }) => amount > 0).sort((a, b) => b.amount - a.amount);
  const total = sum(uses.map(({ amount }) => amount));
  const own = uses.find(({ job }) => job.id === window.jobId);
  const others = uses
    .filter((use) => use !== own)
    .map((use) => ({ ...use, name: identify(use.job, workloadLabels).name }));
  const holders = Array.from(groupBy(others, ({ job, name }) => `${job.project ?? ""} ${name}`).values(), (group) => ({
    name: group[0].name,
    project: group[0].job.project ?? null,
    jobId: group[0].job.id,
    share: sum(group.map(({ amount }) => amount)) / total,
  }))
    .sort(byShare)
    .slice(0, MAX_HOLDERS);
  const groups = [...rollUp(others, "principal", total), ...rollUp(others, "dag", total)].sort(byShare);
  const ownShare = own ? own.amount / total : null;
  // With nobody else in sight the job may be alone, or the others may be in projects that are not watched.
  const known = holders.length > 0 && (own !== undefined || window.resource === "slots");
  const role = known ? ((ownShare ?? 0) >= 0.5 ? "hog" : "victim") : "unknown";
  return { basis, projects, role, ownShare, peakShuffleRatio, runnableShare, holders, groups };
}

/** The largest few holders of one kind, in words, and their share together. */
function listLargest(heading: string, all: readonly { name: string; share: number; jobs?: number }[]) {
  const named = all.filter(({ share }) => share >= MIN_NAMED_SHARE).slice(0, 3);
  const names = named.map(
    ({ name, share, jobs }) => `\`${name}\` (${jobs ? `${plural(jobs, "job")}, ` : ""}${formatPercent(share)})`,
  );
  return { heading, names: names.join(", "), share: sum(named.map(({ share }) => share)) };
}

function describeHolders({ role, ownShare, holders, groups = [] }: Neighbours, resource: Window["resource"]): string[] {
  const ofKind = (kind: Group["kind"]) => groups.filter((group) => group.kind === kind);
  const workloads = listLargest("By workload", holders);
  const lists = [listLargest("By principal", ofKind("principal")), listLargest("By DAG", ofKind("dag")), workloads];
  // A few workloads are the most useful answer. When the load is spread over many, whoever runs them is the culprit.
  const spread = workloads.share < (1 - (ownShare ?? 0)) / 2;
  const lead = (spread ? lists.find(({ share }) => share > workloads.share) : undefined) ?? workloads;
  const { names } = lead;
  const small = `jobs that each held under ${formatPercent(MIN_NAMED_SHARE)}`;
  const most = names && lead.share < 0.5 ? "The largest shares" : "Most";
  const own = ownShare === null ? "" : ` held ${formatPercent(ownShare)} of the ${resource}`;
  const verdict = {
    hog: `This job was the heaviest: it${own}${names && `, beside ${names}`}.`,
    victim: `This job was a victim${own && `: it${own}`}. ${most} went to ${names || small}.`,
    unknown:
      holders.length > 0
        ? `Others that held ${resource} then: ${names || small}. This job's own share is not known.`
        : `No other job was seen to hold ${resource} then.`,
  }[role];
  return [verdict, ...lists.flatMap((list) => (list !== lead && list.names ? `${list.heading}: ${list.names}.` : []))];
}

function describeRunnable(share: number): string {
  const waiting = `Work was ready and waiting for a slot ${formatPercent(share)} of that time`;
  return `${waiting}, so more slots would ${share >= MIN_RUNNABLE_SHARE ? "probably have helped" : "have helped little"}.`;
}

function describe(neighbours: Neighbours, resource: Window["resource"]): string {
  const { basis, projects, runnableShare = null } = neighbours;
  const source = basis === "timeline" ? "Measured on the timeline of" : "Estimated from overlapping jobs in";
  return [
    ...describeHolders(neighbours, resource),
    ...(runnableShare === null ? [] : [describeRunnable(runnableShare)]),
    `${source} ${projects.join(", ") || "the input"}; other projects were not seen.`,
  ].join(" ");
}

/** Adds who else was running to the evidence and the explanation. For a victim, rescheduling becomes the first fix. */
export function withNeighbours(finding: Finding, neighbours: Neighbours): Finding {
  const { explanation, evidence, fixes } = finding;
  const moves = ({ kind }: Fix) => Number(neighbours.role === "victim" && kind === "run-apart");
  const sentence = describe(neighbours, evidence.window?.resource ?? "slots");
  return {
    ...finding,
    explanation: explanation ? `${explanation} ${sentence}` : sentence,
    evidence: { ...evidence, neighbours },
    fixes: fixes.toSorted((a, b) => moves(b) - moves(a)),
  };
}
