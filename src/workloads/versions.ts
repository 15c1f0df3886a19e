// Decides which statements are edits of one another, and so are versions of one workload.
import type { Calendar } from "../base/calendar.js";
import { groupBy, lazy } from "../base/collections.js";
import { DAY, HOUR, floorTo } from "../base/units.js";
import type { Lateness } from "../detection/schedule.js";
import type { Catalog } from "./catalog.js";
import { RUNS_PER_DAY } from "./history/history.js";
import { packedCount } from "./history/packed-runs.js";
import { type PastRun, readPastRuns } from "./history/past-runs.js";
import type { Identity } from "./identity.js";
import { shortlistFrom, similarity, verbOf } from "./similar.js";
import { type Statement, type Versions, type Workload, workloadOf } from "./workload.js";

/** The times must be in order. */
const countDays = (timesMs: readonly number[]) =>
  timesMs.reduce((days, ms, i) => days + Number(i === 0 || floorTo(ms, DAY) > (timesMs[i - 1] ?? 0)), 0);

const countDaysRun = ({ history, identity }: Statement) =>
  countDays(readPastRuns(history, identity.fingerprint).endsMs(Infinity));

/** An edit, a revert and the edit again make three stretches of runs. */
const MAX_STRETCHES = 3;

/** Whether a statement and the older ones keep alternating in short stretches, which means that both are in use. */
function alternates({ identity: { fingerprint }, firstMs }: Statement, runs: readonly PastRun[]): boolean {
  const stretches: number[][] = [];
  for (const run of runs) {
    const own = run.fingerprint === fingerprint;
    if (run.endMs < firstMs - HOUR || (!own && stretches.length === 0)) continue;
    if (own === (stretches.length % 2 === 0)) stretches.push([run.endMs]);
    else stretches.at(-1)?.push(run.endMs);
  }
  return stretches.length > MAX_STRETCHES && stretches.slice(0, -1).filter((some) => countDays(some) < 3).length >= 2;
}

/** What two statements share. The last two are for different owners, as when a task gains labels or is renamed. */
type Link = "task and table" | "table" | "task" | "principal" | "text" | "table of another owner";

/** The table that a query exists to write. */
const outputOf = ({ writes, temporary, transfer }: Identity) => (temporary || transfer ? undefined : writes);

/** The same for the statements that differ only in their owner. */
const textKeyOf = ({ unowned, fingerprint }: Identity) => unowned ?? fingerprint;

const outputKeyOf = (identity: Identity) =>
  outputOf(identity) && `${identity.project} ${identity.region} ${identity.writes}`;

function linkBetween(older: Identity, newer: Identity): Link | undefined {
  if (textKeyOf(older) === textKeyOf(newer)) return "text";
  if (newer.transfer) return undefined;
  if (older.family !== newer.family) {
    return outputOf(newer) && outputKeyOf(older) === outputKeyOf(newer) ? "table of another owner" : undefined;
  }
  if (newer.scheduled) return older.writes === newer.writes ? "task and table" : "task";
  if (outputOf(newer) !== undefined) return older.writes === newer.writes ? "table" : "task";
  return older.principal === newer.principal ? "principal" : undefined;
}

/**
 * What it takes for a new statement to count as an edit of an older one. The more they share, and the later the older
 * one is, the less alike their words need be. `minRuns` is how often the older one must have run.
 */
const MIN_SIMILARITY: Record<Link, Partial<Record<Lateness, number>> & { minRuns: number }> = {
  "task and table": { minRuns: 1, due: 0.8, missed: 0.5, overdue: 0, lapsed: 0 },
  table: { minRuns: 2, due: 0.8, missed: 0.5, overdue: 0, lapsed: 0 },
  task: { minRuns: 3, due: 0.8, missed: 0.8, overdue: 0.5, lapsed: 0.5 },
  principal: { minRuns: 5, missed: 0.8, overdue: 0.8, lapsed: 0.8 },
  text: { minRuns: 2, due: 0, missed: 0, overdue: 0, lapsed: 0 },
  "table of another owner": { minRuns: 3, missed: 0.8, overdue: 0.8, lapsed: 0.8 },
};
/** A DELETE does not replace the INSERT beside it, however late that is, unless they are this alike. */
const MIN_SIMILARITY_OF_OTHER_VERB = 0.5;

/** Whether a statement began before the older one had lapsed, and has run again an interval later. */
function keepsSchedule({ latest, schedule }: Workload, next: Statement, nextRuns: readonly PastRun[]): boolean {
  const fromMs = nextRuns.find(({ endMs }) => endMs > latest.lastMs)?.endMs ?? next.lastMs;
  return fromMs - latest.lastMs < schedule.msUntil("lapsed") && next.lastMs - fromMs >= schedule.msUntil("due");
}

/** How well `next` fits as an edit of `workload`. Zero when it cannot be one. */
function scoreAsEdit(workload: Workload, next: Statement, nextRuns: readonly PastRun[]): number {
  const { latest, schedule } = workload;
  const link = linkBetween(latest.identity, next.identity);
  if (!link) return 0;
  const needed = MIN_SIMILARITY[link];
  // Attempts to fix a failed statement do not wait for its next scheduled run.
  const idleMs = Math.max(next.lastMs - latest.lastMs, workload.failures() ? schedule.msUntil("missed") : 0);
  const least = needed[schedule.latenessAfter(idleMs)];
  if (least === undefined || workload.runs(needed.minRuns).length < needed.minRuns) return 0;
  // A task's SQL that is run by hand, or by a backfill, has another owner too, but does not keep the task's schedule.
  const isWeak =
    link === "principal" || link === "table of another owner" || (link === "text" && latest.identity.owner);
  if (isWeak && !keepsSchedule(workload, next, nextRuns)) return 0;
  const alike = similarity(latest.identity, next.identity);
  const sameVerb = verbOf(latest.identity) === verbOf(next.identity);
  if (alike < Math.max(least, sameVerb ? 0 : MIN_SIMILARITY_OF_OTHER_VERB)) return 0;
  // The two may overlap when the edit was tried by hand before it was deployed.
  const overlaps = latest.lastMs >= next.firstMs;
  if (
    overlaps &&
    alternates(
      next,
      [...workload.runs(), ...nextRuns].sort((a, b) => a.endMs - b.endMs),
    )
  )
    return 0;
  return alike + (latest.identity.writes === next.identity.writes ? 1 : 0);
}

/** A statement that has run on this many days without a predecessor will not find one later. */
const SETTLING_DAYS = 6;

/** Whether a workload is new enough to be the edit of another. One with generated names starts with several versions. */
export function mayBeEdit(versions: Versions): boolean {
  const [statement] = versions;
  if (versions.length > 1) {
    const lastMs = versions.reduce((ms, one) => Math.max(ms, one.lastMs), 0);
    return versions.every(({ firstMs }) => lastMs - firstMs < SETTLING_DAYS * DAY);
  }
  return (
    (outputOf(statement.identity) !== undefined || mayBeEdited(statement)) &&
    packedCount(statement.history.packed) < RUNS_PER_DAY * SETTLING_DAYS &&
    countDaysRun(statement) < SETTLING_DAYS
  );
}

/** An unscheduled query whose runs all fell within an hour has no schedule for an edit to take over. */
const mayBeEdited = ({ identity, firstMs, lastMs, workloadId }: Statement): boolean =>
  identity.scheduled || lastMs - firstMs >= HOUR || workloadId !== identity.fingerprint;

/** The statements that a new one may be an edit of. */
export interface Editable {
  inFamily(family: string): readonly Statement[];
  /** Those of another owner that have the same SQL. */
  withSameText(identity: Identity): readonly Statement[];
  /** Those of another owner that write the same table. */
  withSameOutput(identity: Identity): readonly Statement[];
}

/** A table or a text that has more statements than this is shared by many tasks, and says nothing about any. */
const MAX_SHARING = 12;

/** When several other workloads share a statement's SQL or table, nothing says which of them it took over from. */
function ofOneOtherWorkload(sharing: readonly Statement[] = [], { fingerprint, family }: Identity): Statement[] {
  if (sharing.length > MAX_SHARING) return [];
  const others = sharing.filter(({ identity }) => identity.fingerprint !== fingerprint && identity.family !== family);
  return others.every(({ workloadId }) => workloadId === others[0]?.workloadId) ? others : [];
}

/** It goes through the catalog once, when it is first asked. */
export function indexEditable({ statements }: Catalog): Editable {
  const all = lazy(() => [...statements.values()].filter(mayBeEdited));
  const families = lazy(() => groupBy(all(), ({ identity }) => identity.family));
  const texts = lazy(() => groupBy(all(), ({ identity }) => textKeyOf(identity)));
  const outputs = lazy(() => groupBy(all(), ({ identity }) => outputKeyOf(identity)));
  return {
    inFamily: (family) => families().get(family) ?? [],
    withSameText: (identity) => ofOneOtherWorkload(texts().get(textKeyOf(identity)), identity),
    withSameOutput: (identity) =>
      outputOf(identity) ? ofOneOtherWorkload(outputs().get(outputKeyOf(identity)), identity) : [],
  };
}

/** Whether a statement has had over two thirds of its workload's runs since it first ran. */
export function hasMostRuns({ identity, firstMs }: Statement, workload: Workload): boolean {
  const since = workload.runs().filter(({ endMs }) => endMs >= firstMs);
  return since.filter((run) => run.fingerprint === identity.fingerprint).length > (2 / 3) * since.length;
}

function bestOf<T>(items: readonly T[], valueOf: (item: T) => number, least = 0): T | undefined {
  let best: T | undefined;
  for (const item of items) {
    const value = valueOf(item);
    if (value > least) [best, least] = [item, value];
  }
  return best;
}

/** Of these workloads, the one that a new one replaced, if any. */
export function findPredecessor(next: Workload, candidates: readonly Workload[]): Workload | undefined {
  // Only a single statement can be split off again, so several must have begun after the older one's last run.
  const stoppedByMs = next.statements.length > 1 ? next.firstMs : next.latest.lastMs;
  const older = candidates.filter(({ latest, firstMs }) => latest.lastMs < stoppedByMs && firstMs < next.firstMs);
  return bestOf(older, (workload) => scoreAsEdit(workload, next.latest, next.runs()));
}

/**
 * Returns a search for the workloads of a family that a statement may have replaced by `nowMs`. Only one that is due
 * can have been, and one that has just missed its run is the most likely.
 */
export function shortlistReplaceable(family: readonly Workload[], nowMs: number): (next: Identity) => Workload[] {
  const ranked = family.flatMap((workload) => {
    const lateness = workload.failures() ? "missed" : workload.schedule.latenessAfter(nowMs - workload.latest.lastMs);
    return lateness === "waiting" ? [] : { workload, rank: ["missed", "overdue", "due", "lapsed"].indexOf(lateness) };
  });
  return shortlistFrom(
    ranked.sort((a, b) => a.rank - b.rank).map(({ workload }) => workload),
    ({ latest }) => latest.identity,
  );
}

/** Finds the statement that a new one is most likely an edit of, by its text alone, before the schedule can show it. */
export type FindSimilar = (identity: Identity, olderThanMs?: number) => Statement | undefined;

export function createFindSimilar(editable: Editable): FindSimilar {
  const searches = new Map<string, (like: Identity) => Statement[]>();
  return (identity, olderThanMs = Infinity) => {
    const { family, unowned } = identity;
    const isOlder = ({ firstMs }: Statement) => firstMs < olderThanMs;
    // Only a task that has just gained its labels is taken for the older one before it has kept the schedule.
    const gainedOwner = (other: Statement) => other.identity.fingerprint === unowned && isOlder(other);
    const sameText = unowned ? editable.withSameText(identity).find(gainedOwner) : undefined;
    if (outputOf(identity) === undefined) return sameText;
    const search = searches.get(family) ?? shortlistFrom(editable.inFamily(family), (other) => other.identity);
    searches.set(family, search);
    const sameTable = search(identity).filter((other) => other.identity.writes === identity.writes && isOlder(other));
    return bestOf(sameTable, (other) => similarity(other.identity, identity), 0.7) ?? sameText;
  };
}

/** A statement that has run on this many days beside a similar one is a workload of its own. */
const TRIAL_DAYS = 3;

/** The older statement that this one may be about to replace, as when an edit is tried by hand before the night's run. */
export function findLikelyPredecessor(findSimilar: FindSimilar, next: Statement): Statement | undefined {
  const { identity, firstMs } = next;
  return !identity.writes || countDaysRun(next) >= TRIAL_DAYS ? undefined : findSimilar(identity, firstMs - DAY);
}

/** The statements that were taken for edits, but go on running beside those that they seemed to replace. */
export function findWrongMatches(versions: Versions, calendar: Calendar): Statement[] {
  const workload = workloadOf(versions, calendar);
  const seen = new Set<string>();
  let seenLastMs = 0;
  return versions
    .toSorted((a, b) => a.firstMs - b.firstMs)
    .filter((statement) => {
      const { fingerprint } = statement.identity;
      const overlaps = seenLastMs > statement.firstMs && fingerprint !== statement.workloadId;
      seen.add(fingerprint);
      seenLastMs = Math.max(seenLastMs, statement.lastMs);
      return (
        overlaps &&
        alternates(
          statement,
          workload.runs().filter((run) => seen.has(run.fingerprint)),
        )
      );
    });
}

/** Whether an older version has run since the latest one began and is not yet overdue, so that both may be in use. */
export function versionsOverlap({ latest, statements, schedule }: Workload): boolean {
  const { firstMs, lastMs } = latest;
  const overdueMs = Math.max(1.25 * DAY, schedule.msUntil("overdue"));
  return statements.some(
    (other) => other.firstMs < firstMs && other.lastMs > firstMs && lastMs - other.lastMs < overdueMs,
  );
}
