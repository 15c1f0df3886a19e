// Reduces finished jobs to one summary for each statement and hour, which is the engine's input.
import { calendarIn } from "../base/calendar.js";
import { groupBy } from "../base/collections.js";
import { shortHash } from "../base/hash.js";
import { HOUR, SECOND, floorTo } from "../base/units.js";
import { billingOf } from "../job/billing.js";
import { ranOutOfResources } from "../job/failure.js";
import { BACKGROUND, type Job, type Labels, OWN_LABEL, endOf, isScript } from "../job/job.js";
import { hasDevelopmentName } from "./development.js";
import { type Failures, type Outcomes, addFailures } from "./history/outcomes.js";
import { SAMPLE_SIZE, type SampledRun, byEnd, lowestRanked, runOf, sampleRankOf } from "./history/run.js";
import { type NotJudged, type Totals, noTotals, sumTotals, totalsOfUse } from "./history/totals.js";
import { NO_WAITS, type Waits, addWaits, waitsOfOne } from "./history/waits.js";
import { type Identity, identify } from "./identity.js";
import { type LabelSettings, labelSetOf, listExactLabels } from "./label-set.js";
import { type Matcher, matches } from "./matcher.js";
import { type Share, mergeShares } from "./shares.js";
import { SIGNALS } from "./signals.js";

/** What a source hands to the engine: one statement's finished jobs in one hour of `end_time`. */
export interface HourSummary extends Outcomes {
  readonly identity: Identity;
  /** Set on the stand-in statements that carry the cost of jobs which are not audited. */
  readonly unaudited?: NotJudged;
  /** For a stand-in: its successful jobs under their own identities, for the tables that they used. */
  readonly unauditedJobs?: readonly (Pick<JobGroup, "like" | "firstEndMs" | "lastEndMs"> & { identity: Identity })[];
  /** For the stand-in of scripts: the successful job of lowest rank of each one. */
  readonly scripts?: readonly { readonly fingerprint: string; readonly jobId: string; readonly createdMs: number }[];
  /** Its jobs are scripts that failed, and not in a child or for lack of resources. */
  readonly failedScript?: boolean;
  /** Its names suggest a developer's or a CI build. */
  readonly development: boolean;
  readonly hourMs: number;
  readonly firstEndMs: number;
  readonly lastEndMs: number;
  readonly totals: Totals;
  /** They add up to `totals`. */
  readonly shares: readonly Share[];
  /** Of the jobs with interactive priority. */
  readonly waits: Waits;
  /** How many jobs the sample was drawn from: those that ran, or ran out of resources. */
  readonly runs: number;
  /** Oldest first. */
  readonly sample: readonly SampledRun[];
  /** The successful run of lowest rank, whole. It is also in `evidence`. */
  readonly typical?: Job;
  /** The typical run and the worst for each signal, whole, oldest first. */
  readonly evidence: readonly Job[];
}

/** What some jobs with the same labels used. */
export interface LabelledUse extends Pick<Share, "startMs" | "endMs" | "slots"> {
  readonly labels: Labels;
  readonly count: number;
  readonly slotMs: number;
  readonly bytesBilled: number;
}

/**
 * Finished jobs of one hour that agree on everything that `summarise` asks of `like`: the identity, the reason for
 * not being judged, the kind of failure, whether there is a plan, the principal, the local day, and how they are billed.
 * Groups merge without loss, so a source may cut them as finely as it likes, down to one job.
 */
export interface JobGroup {
  /** The job of lowest rank. */
  readonly like: Job;
  readonly count: number;
  /** Each job is in one of them. */
  readonly uses: readonly LabelledUse[];
  readonly firstEndMs: number;
  readonly lastEndMs: number;
  readonly lastCreatedMs: number;
  readonly waits: Waits;
  /** At least the `SAMPLE_SIZE` runs of lowest rank. */
  readonly sample: readonly SampledRun[];
  /** At least the worst job for each signal, ties going to the lowest rank. */
  readonly worst: readonly Job[];
}

export interface SummaryOptions extends LabelSettings {
  readonly workloadLabels: readonly string[];
  readonly ignore: readonly Matcher[];
  readonly timeZone: string;
  /** The source could not tell the jobs' statements apart, so they are costed and not judged. */
  readonly totalsOnly?: boolean;
  /** From `listVolatilePatterns`. A source may put the jobs that fit one of them in one group. */
  readonly volatilePatterns?: readonly string[];
}

function useOfOne(job: Job): LabelledUse {
  const { labels, slotMs = 0, bytesBilled = 0 } = job;
  const [startMs, endMs] = [job.startedMs ?? job.createdMs, endOf(job)];
  const slots = Math.ceil(slotMs / Math.max(SECOND, endMs - startMs));
  return { labels, count: 1, slotMs, bytesBilled, startMs, endMs, slots };
}

export const groupOfOne = (job: Job): JobGroup => ({
  like: job,
  count: 1,
  uses: [useOfOne(job)],
  firstEndMs: endOf(job),
  lastEndMs: endOf(job),
  lastCreatedMs: job.createdMs,
  waits: job.priority === "BATCH" ? NO_WAITS : waitsOfOne((job.startedMs ?? job.createdMs) - job.createdMs),
  sample: [runOf(job)],
  worst: [job],
});

/** Why a job is costed but is no run of a workload, if so. */
export function whyUnaudited(job: Job, identity: Identity, options: SummaryOptions): NotJudged | undefined {
  if (OWN_LABEL in job.labels) return "own";
  if (job.type === BACKGROUND) return "background";
  if (job.type !== undefined && job.type !== "QUERY" && !identity.transfer) return "not-a-query";
  if (options.totalsOnly) return "totals-only";
  if (options.ignore.some((matcher) => matches(matcher, identity))) return "ignored";
  if (job.continuous) return "continuous";
  return isScript(job) && (job.childFailed || !job.error) ? "script" : undefined;
}

function whyNotJudged(job: Job): NotJudged | undefined {
  if (job.error) return ranOutOfResources(job) ? undefined : "error";
  if (job.cacheHit) return "cache-hit";
  return job.slotMs === undefined && !job.stages && !job.insights ? "no-figures" : undefined;
}

/** The statement that carries the cost of one principal's jobs that are not audited. */
export function standIn(origin: Pick<Job, "project" | "region" | "principal">, reason: NotJudged): Identity {
  const { project, region, principal } = origin;
  const fingerprint = shortHash(project, region, principal, reason);
  return { fingerprint, family: fingerprint, name: reason, scheduled: false, project, region, principal, labels: {} };
}

/** A script's cost is counted through its children if they are there, and a continuous query's as it runs. */
const isCountedElsewhere = (job: Job) => job.continuous || job.countedInScript || (isScript(job) && !job.childless);

function totalsOf(like: Job, { count, slotMs, bytesBilled }: LabelledUse, reason: NotJudged | undefined): Totals {
  const use = isCountedElsewhere(like) ? { slotMs: 0, bytes: 0 } : { slotMs, bytes: bytesBilled };
  const totals = totalsOfUse(use, billingOf(like), count);
  const isQuery = (like.type ?? "QUERY") === "QUERY";
  const billed = isQuery && !isScript(like) && !like.cacheHit && !like.error;
  if (billed && like.reservation === null && like.bytesBilled === undefined) totals.unpricedJobs = count;
  if (reason) totals.notJudged[reason] = count;
  else if (isQuery && !like.stages) totals.withoutPlan = count;
  return totals;
}

interface IdentifiedGroup {
  readonly group: JobGroup;
  readonly identity: Identity;
  /** The identity that a stand-in replaces. */
  readonly own: Identity;
  readonly unaudited?: NotJudged;
  readonly reason?: NotJudged;
}

export function worstOf(jobs: readonly Job[]): Job[] {
  if (jobs.length < 2) return [...jobs];
  return Object.values(SIGNALS).flatMap((score) => {
    let [best, bestScore]: [Job | undefined, number] = [undefined, 0];
    for (const job of jobs) {
      const value = score(job);
      if (value > bestScore || (best && value === bestScore && sampleRankOf(job.id) < sampleRankOf(best.id))) {
        [best, bestScore] = [job, value];
      }
    }
    return best ?? [];
  });
}

type ToShares = (part: IdentifiedGroup) => Share[];

function createToShares(options: SummaryOptions): ToShares {
  const [calendar, exactKeys] = [calendarIn(options.timeZone), listExactLabels(options)];
  return ({ group: { like, uses, firstEndMs }, reason }) =>
    uses.map((use) => {
      const totals = totalsOf(like, use, reason);
      return {
        principal: like.principal,
        reservation: like.reservation,
        edition: like.edition,
        labels: labelSetOf(use.labels, exactKeys),
        day: calendar.dayOf(firstEndMs),
        startMs: Math.min(use.startMs, use.endMs),
        endMs: use.endMs,
        slots: like.reservation && totals.slotMs > 0 ? use.slots : 0,
        totals,
      };
    });
}

/** `ranked` has the lowest rank first, and the job that stands for the failures is the first of them. */
function outcomesOf(ranked: readonly IdentifiedGroup[]): Outcomes {
  const failed = ranked.flatMap(({ group }): Failures | [] => {
    const { like, count, uses, firstEndMs, lastEndMs, lastCreatedMs } = group;
    if (!like.error) return [];
    const { slotMs, onDemandBytes } = sumTotals(uses.map((use) => totalsOf(like, use, undefined)));
    return { count, slotMs, onDemandBytes, firstEndMs, lastEndMs, lastCreatedMs, jobId: like.id, error: like.error };
  });
  return {
    succeededMs:
      ranked.reduce((ms, { group }) => (group.like.error ? ms : Math.max(ms, group.lastCreatedMs)), 0) || undefined,
    failures: failed.length > 0 ? failed.reduceRight(addFailures) : undefined,
  };
}

/** A script's children show what it used, and slotwatch's own queries use no table. */
const listUnauditedJobs = (parts: readonly IdentifiedGroup[]) =>
  parts.flatMap(({ group: { like, firstEndMs, lastEndMs }, own, unaudited }) =>
    like.error || isScript(like) || unaudited === "own" ? [] : { identity: own, like, firstEndMs, lastEndMs },
  );

function listScripts(ranked: readonly IdentifiedGroup[]): HourSummary["scripts"] {
  const succeeded = ranked.filter(({ group }) => !group.like.error);
  return Array.from(
    groupBy(succeeded, ({ own }) => own.fingerprint),
    ([fingerprint, [{ group }]]) => ({ fingerprint, jobId: group.like.id, createdMs: group.like.createdMs }),
  );
}

/** A job that BigQuery could not parse may have no statement type. */
const mayBeScript = (job: Job) =>
  isScript(job) ||
  (!job.statementType && !job.parentId && /^(?:declare|begin|call|create\s+temp)/i.test(job.sql?.text ?? ""));

/** What `merge` gives for a single job that ran well, which is what most statements have in an hour. */
function ofOneRun(part: IdentifiedGroup, shares: readonly Share[]): HourSummary {
  const { like, firstEndMs, lastEndMs, waits, sample } = part.group;
  return {
    identity: part.identity,
    unaudited: undefined,
    unauditedJobs: undefined,
    scripts: undefined,
    failedScript: false,
    development: hasDevelopmentName(like, part.identity),
    hourMs: floorTo(firstEndMs, HOUR),
    firstEndMs,
    lastEndMs,
    totals: shares[0]?.totals ?? noTotals(),
    shares,
    waits,
    succeededMs: like.createdMs,
    failures: undefined,
    runs: 1,
    sample,
    typical: like,
    evidence: [like],
  };
}

function merge(parts: readonly [IdentifiedGroup, ...IdentifiedGroup[]], toShares: ToShares): HourSummary {
  const [only] = parts;
  if (parts.length === 1 && only.group.count === 1 && !only.reason && !only.group.like.error)
    return ofOneRun(only, toShares(only));
  const ranked = lowestRanked(parts, parts.length, ({ group }) => group.like.id);
  const { identity, unaudited, group: first } = ranked[0] ?? parts[0];
  // A run with bytes but no slot time can still regress in bytes.
  const ran = ranked.filter(({ reason }) => !reason || reason === "no-figures").map(({ group }) => group);
  const sampled = ran.filter(({ like }) => !isScript(like));
  const typical = ran.find(({ like }) => !like.error)?.like;
  const evidence = worstOf(ran.flatMap(({ worst }) => worst)).filter(
    (job, index, all) => job.id !== typical?.id && all.findIndex(({ id }) => id === job.id) === index,
  );
  if (typical) evidence.push(typical);
  const sample = sampled.flatMap((group) => group.sample);
  const shares = mergeShares(ranked.flatMap(toShares));
  const { succeededMs, failures } = unaudited ? {} : outcomesOf(ranked);
  return {
    identity,
    unaudited,
    unauditedJobs: unaudited && listUnauditedJobs(ranked),
    scripts: unaudited === "script" ? listScripts(ranked) : undefined,
    failedScript: ranked.every(({ reason, group }) => reason === "error" && mayBeScript(group.like)),
    development: hasDevelopmentName(first.like, identity),
    hourMs: floorTo(first.firstEndMs, HOUR),
    firstEndMs: parts.reduce((ms, { group }) => Math.min(ms, group.firstEndMs), Infinity),
    lastEndMs: parts.reduce((ms, { group }) => Math.max(ms, group.lastEndMs), -Infinity),
    totals: sumTotals(shares.map(({ totals }) => totals)),
    shares,
    waits: parts.reduce((waits, { group }) => addWaits(waits, group.waits), NO_WAITS),
    succeededMs,
    failures,
    runs: sampled.reduce((sum, { count }) => sum + count, 0),
    sample: (sample.length > SAMPLE_SIZE ? lowestRanked(sample, SAMPLE_SIZE, (run) => run.jobId) : sample).sort(byEnd),
    typical,
    evidence: evidence.sort((a, b) => endOf(a) - endOf(b) || (a.id < b.id ? -1 : 1)),
  };
}

/** Merges groups into one summary for each statement and hour, oldest first. Each job must come only once. */
export function summarise(groups: Iterable<JobGroup>, options: SummaryOptions): HourSummary[] {
  const hours = new Map<number, Map<string, [IdentifiedGroup, ...IdentifiedGroup[]]>>();
  for (const group of groups) {
    const own = identify(group.like, options.workloadLabels);
    const unaudited = whyUnaudited(group.like, own, options);
    const identity = unaudited ? standIn(group.like, unaudited) : own;
    const part = { group, identity, own, unaudited, reason: unaudited ?? whyNotJudged(group.like) };
    const hour = Math.floor(group.firstEndMs / HOUR);
    let buckets = hours.get(hour);
    if (!buckets) hours.set(hour, (buckets = new Map<string, [IdentifiedGroup, ...IdentifiedGroup[]]>()));
    const bucket = buckets.get(identity.fingerprint);
    if (bucket) bucket.push(part);
    else buckets.set(identity.fingerprint, [part]);
  }
  const [summaries, toShares]: [HourSummary[], ToShares] = [[], createToShares(options)];
  for (const buckets of hours.values()) for (const parts of buckets.values()) summaries.push(merge(parts, toShares));
  return summaries.sort((a, b) => a.hourMs - b.hourMs || (a.identity.fingerprint < b.identity.fingerprint ? -1 : 1));
}
