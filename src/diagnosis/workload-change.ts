// Finds what changed in a workload when its cost rose: the SQL, a view, an optimization or the plan.
import { DAY } from "../base/units.js";
import type { PastRun } from "../workloads/history/past-runs.js";
import { type Traits, traitsOf } from "../workloads/history/profile.js";

type Join = NonNullable<Traits["joins"]>[number];

/** A lasting change in a workload, other than its cost. */
export type WorkloadChange =
  | { readonly cause: "query-changed"; readonly from: string; readonly to: string }
  | { readonly cause: "view-changed"; readonly came: readonly string[]; readonly went: readonly string[] }
  | { readonly cause: "acceleration-lost"; readonly view?: string; readonly reason?: string }
  | { readonly cause: "optimization-lost"; readonly name: string; readonly detail: string }
  | { readonly cause: "metadata-cache-lost"; readonly table: string; readonly reason: string }
  | {
      readonly cause: "plan-changed";
      readonly was?: Join;
      readonly is?: Join;
      readonly stages: readonly [number, number];
    };

/** A trait that keeps changing is not a cause, so it must be stable in this many runs before and after the change. */
const STABLE_RUNS = 3;

type Side = readonly [Traits, ...Traits[]];

const missingFrom = (others: readonly string[] | undefined, names: readonly string[] | undefined) =>
  (names ?? []).filter((name) => !others?.includes(name));

/** Something that every run before used, and that no run since does. */
function findLostFeature(
  before: Side,
  after: Side,
  usedBy: (traits: Traits) => string[] | undefined,
): string | undefined {
  return usedBy(before[0])?.find(
    (name) =>
      before.every((traits) => usedBy(traits)?.includes(name)) &&
      after.every((traits) => usedBy(traits)?.includes(name) === false),
  );
}

const used = (reasons: Readonly<Record<string, string | null>> = {}) =>
  Object.keys(reasons).filter((name) => reasons[name] === null);

/** Whether a trait had the same value in every run before, and a different value in every run after. */
function hasChanged(before: Side, after: Side, valueOf: (traits: Traits) => string | undefined): boolean {
  const was = valueOf(before[0]);
  return (
    was !== undefined &&
    before.every((traits) => valueOf(traits) === was) &&
    after.every((traits) => (valueOf(traits) ?? was) !== was)
  );
}

const joinKey = ({ strategy, kind, keys }: Join) => [strategy, kind, ...keys].join(" ");

function findPlanChange(before: Side, after: Side): WorkloadChange | undefined {
  const joins = ({ joins }: Traits) => joins?.map(joinKey).sort().join();
  if (!hasChanged(before, after, joins) && !hasChanged(before, after, ({ stageCount }) => stageCount?.toString()))
    return undefined;
  const only = (mine: Traits, theirs: Traits) =>
    mine.joins?.filter((join) => !theirs.joins?.some((other) => joinKey(other) === joinKey(join))) ?? [];
  const [gone, fresh] = [only(before[0], after[0]), only(after[0], before[0])];
  const is = fresh.find(({ strategy }) => strategy !== "broadcast") ?? fresh[0];
  const was = gone.find(({ keys }) => keys.join() === is?.keys.join());
  return { cause: "plan-changed", was, is, stages: [before[0].stageCount ?? 0, after[0].stageCount ?? 0] };
}

/** A date in a table's name gives a new hash every day, so a hash must have held for this long to have been replaced. */
const STABLE_HASH_MS = 2 * DAY;

/** `unclear` is for a hash that keeps changing, and for an export with no hashes. */
type HashChange = "same" | "replaced" | "unclear";

function compareHashes(before: readonly PastRun[], after: readonly PastRun[]): HashChange {
  const hashed = (runs: readonly PastRun[]) =>
    runs.filter(({ profile, fingerprint }) => profile?.hash && fingerprint === after[0]?.fingerprint);
  const [good, bad] = [hashed(before), hashed(after)];
  const [was, is] = [good.at(-1)?.profile?.hash, bad[0]?.profile?.hash];
  if (!was || !is) return "unclear";
  if (was === is) return "same";
  const heldMs = (good.at(-1)?.endMs ?? 0) - (good[0]?.endMs ?? 0);
  const holds = (runs: PastRun[], hash: string) => runs.every(({ profile }) => profile?.hash === hash);
  return heldMs >= STABLE_HASH_MS && holds(good, was) && holds(bad, is) ? "replaced" : "unclear";
}

function findTraitChange(before: Side, after: Side, hash: HashChange): WorkloadChange | undefined {
  const [was, is] = [before[0], after[0]];
  const view = findLostFeature(before, after, ({ views }) => used(views));
  if (view) return { cause: "acceleration-lost", view, reason: is.views?.[view] || undefined };
  if (
    findLostFeature(before, after, ({ biEngine }) =>
      /^(FULL|PARTIAL)/.test(biEngine?.mode ?? "") ? ["BI Engine"] : [],
    )
  ) {
    return { cause: "acceleration-lost", reason: is.biEngine?.reason };
  }
  const newTables = hasChanged(before, after, ({ tables }) => tables?.join() || undefined);
  if (hash === "replaced" || (hash !== "same" && newTables)) {
    return {
      cause: "view-changed",
      came: newTables ? missingFrom(was.tables, is.tables) : [],
      went: newTables ? missingFrom(is.tables, was.tables) : [],
    };
  }
  const name = findLostFeature(before, after, ({ optimizations }) => optimizations && Object.keys(optimizations));
  if (name) return { cause: "optimization-lost", name, detail: was.optimizations?.[name] ?? "" };
  const table = findLostFeature(before, after, ({ metadataCache }) => metadataCache && used(metadataCache));
  const reason = table && is.metadataCache?.[table];
  return table && reason ? { cause: "metadata-cache-lost", table, reason } : findPlanChange(before, after);
}

/** What changed between two consecutive series of runs. */
export function changeAt(before: readonly PastRun[], after: readonly PastRun[]): WorkloadChange | undefined {
  const [from, to] = [before.at(-1)?.fingerprint, after[0]?.fingerprint];
  // SQL that differs on every run is generated, so a new version does not count as an edit.
  const versions = new Set(before.slice(-4).map(({ fingerprint }) => fingerprint));
  if (from && to && from !== to && (versions.size < 4 || after[1]?.fingerprint === to))
    return { cause: "query-changed", from, to };
  const profiles = (runs: readonly PastRun[]) => runs.flatMap(({ profile }) => profile ?? []);
  const [good, bad] = [profiles(before).slice(-STABLE_RUNS).reverse(), profiles(after).slice(0, STABLE_RUNS)];
  const hash = compareHashes(before, after);
  if (hash !== "replaced" && good[0]?.traits === bad[0]?.traits) return undefined;
  const [[was, ...earlier], [is, ...later]] = [good.map(traitsOf), bad.map(traitsOf)];
  return was && is && findTraitChange([was, ...earlier], [is, ...later], hash);
}
