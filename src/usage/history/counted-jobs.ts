// Remembers which jobs of files have been counted, so that exports may overlap and come in any order.
import { hash } from "node:crypto";
import { addMonths } from "../../base/calendar.js";
import { append, groupBy } from "../../base/collections.js";
import { sum } from "../../base/statistics.js";
import { DAY } from "../../base/units.js";
import { type Job, endOf, isScript } from "../../job/job.js";
import type { Origin } from "../../workloads/accounts.js";
import { scopeKey } from "../../workloads/scope.js";
import {
  type CountedPeriod,
  MONTHS_KEPT,
  PARTS,
  type UsageHistory,
  agree,
  changePart,
  listAgreeing,
  readPart,
} from "./history.js";

/** By the UTC day of the job's creation, which every copy of a job has in common. */
export type JobIds = Map<number, [number, ...number[]]>;

/** About 9 MB of the state. Past it, the oldest days go. */
const MAX_IDS = 2_000_000;

const CODES = 2 ** 48;

const hashOf = (text: string) => hash("sha1", text, "buffer").readUIntBE(0, 6);

/** An id is unique only within a project and region. */
const codeOf = (idHash: number, scopeHash: number) => (idHash + scopeHash) % CODES;

function includes(codes: ArrayLike<number>, code: number): boolean {
  let [at, end] = [0, codes.length];
  while (at < end) {
    const middle = (at + end) >> 1;
    if ((codes[middle] ?? 0) < code) at = middle + 1;
    else end = middle;
  }
  return codes[at] === code;
}

const createdDayOf = ({ createdMs }: Job) => Math.floor(createdMs / DAY);

/** A script and its children were created at most a day apart. */
const daysAround = (job: Job) =>
  (isScript(job) || job.parentId ? [-1, 0, 1] : [0]).map((days) => createdDayOf(job) + days);

export const partsOfJobs = (jobs: readonly Job[]): string[] => [...new Set(jobs.flatMap(daysAround))].map(PARTS.jobIds);

export interface NewJobs {
  readonly jobs: Job[];
  /** They ended in a period that was counted without ids, so they are taken as counted. */
  readonly assumedCounted: Job[];
}

function isWithoutId({ withoutIds }: UsageHistory, job: Job): boolean {
  const periods = job.project ? [withoutIds.get(job.project), withoutIds.get("")] : [...withoutIds.values()];
  const holds = ({ region, fromMs, toMs }: CountedPeriod) =>
    agree(region, job.region) && endOf(job) >= fromMs && endOf(job) < toMs;
  return periods.some((own) => own?.some(holds));
}

/**
 * Leaves out the jobs that have been counted, and adds the others to `ids`. A script's cost is counted through its
 * children, or else through itself, whichever came first.
 */
export function findNewJobs(usage: UsageHistory, jobs: readonly Job[], ids: JobIds): NewJobs {
  const codesByDay = new Map<number, ArrayLike<number>>();
  const scopes = new Map(
    Array.from(groupBy(jobs, scopeKey), ([key, [job]]) => [
      key,
      { own: hashOf(key), agreeing: listAgreeing(usage, job).map(scopeKey).map(hashOf) },
    ]),
  );
  const isKnown = (id: string, job: Job, days: readonly number[]) =>
    days.some((day) => {
      const codes = codesByDay.get(day) ?? readPart(usage, PARTS.jobIds(day)).jobIds;
      codesByDay.set(day, codes);
      if (codes.length === 0) return false;
      const idHash = hashOf(id);
      return scopes.get(scopeKey(job))?.agreeing.some((scopeHash) => includes(codes, codeOf(idHash, scopeHash)));
    });
  const found: NewJobs = { jobs: [], assumedCounted: [] };
  for (const job of jobs) {
    if (isKnown(job.id, job, [createdDayOf(job)])) continue;
    if (isWithoutId(usage, job)) {
      found.assumedCounted.push(job);
      continue;
    }
    const remember = (id: string) =>
      append(ids, createdDayOf(job), codeOf(hashOf(id), scopes.get(scopeKey(job))?.own ?? 0));
    remember(job.id);
    if (job.parentId) {
      const isPaid = isKnown(`paid by ${job.parentId}`, job, daysAround(job));
      if (!isPaid) remember(`paid for ${job.parentId}`);
      found.jobs.push(isPaid ? { ...job, countedInScript: true } : job);
    } else if (job.childless && isKnown(`paid for ${job.id}`, job, daysAround(job))) {
      found.jobs.push({ ...job, childless: undefined });
    } else {
      if (job.childless) remember(`paid by ${job.id}`);
      found.jobs.push(job);
    }
  }
  return found;
}

/** Periods under a day apart become one, which keeps the list short. */
export function markWithoutIds(
  { withoutIds }: UsageHistory,
  { project = "", region }: Pick<Origin, "project" | "region">,
  added: Omit<CountedPeriod, "region">,
): void {
  const known = withoutIds.get(project) ?? [];
  const isNear = (one: CountedPeriod) =>
    one.region === region && one.fromMs < added.toMs + DAY && added.fromMs < one.toMs + DAY;
  const near = [added, ...known.filter(isNear)];
  const [fromMs, toMs] = [Math.min(...near.map((one) => one.fromMs)), Math.max(...near.map((one) => one.toMs))];
  withoutIds.set(project, [...known.filter((one) => !isNear(one)), { region, fromMs, toMs }]);
}

export function recordJobIds(usage: UsageHistory, ids: JobIds, maxIds = MAX_IDS): void {
  const { jobIdCounts } = usage;
  for (const [day, codes] of ids) {
    const jobIds = Float64Array.from([...readPart(usage, PARTS.jobIds(day)).jobIds, ...new Set(codes)]).sort();
    changePart(usage, PARTS.jobIds(day), () => ({ jobIds }));
    jobIdCounts.set(day, jobIds.length);
  }
  const days = [...jobIdCounts.keys()].sort((a, b) => a - b);
  const oldestDay = addMonths(days.at(-1) ?? 0, -MONTHS_KEPT);
  let count = sum([...jobIdCounts.values()]);
  // The last days always stay, since the next export is likely to overlap them.
  for (const day of days.slice(0, -2)) {
    if (count <= maxIds && day >= oldestDay) break;
    count -= jobIdCounts.get(day) ?? 0;
    jobIdCounts.delete(day);
    usage.parts.delete(PARTS.jobIds(day));
    for (const scope of usage.scopes.values())
      markWithoutIds(usage, scope, { fromMs: day * DAY, toMs: (day + 1) * DAY });
  }
}
