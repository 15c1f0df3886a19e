// Joins edited statements to their workloads, splits those that were joined in error, and moves findings with them.
import { groupBy } from "../base/collections.js";
import { RUNS_PER_DAY, emptyHistory } from "../workloads/history/history.js";
import { packRuns, packedEndMs } from "../workloads/history/packed-runs.js";
import { readPastRuns } from "../workloads/history/past-runs.js";
import type { Identity } from "../workloads/identity.js";
import { type Stub, findStub } from "../workloads/stubs.js";
import {
  findPredecessor,
  findWrongMatches,
  hasMostRuns,
  indexEditable,
  mayBeEdit,
  shortlistReplaceable,
} from "../workloads/versions.js";
import type { ResolvedBatch } from "../workloads/volatile/index.js";
import { type Statement, type Versions, type Workload, workloadOf } from "../workloads/workload.js";
import type { BatchContext } from "./context.js";

/** The statements of each workload, by the workload's id. */
export type VersionsById = Map<string, Versions>;

function moveStatement(all: VersionsById, statement: Statement, workloadId: string): void {
  const [first, ...rest] = all.get(statement.workloadId)?.filter((other) => other !== statement) ?? [];
  if (first) all.set(statement.workloadId, [first, ...rest]);
  else all.delete(statement.workloadId);
  statement.workloadId = workloadId;
  all.set(workloadId, [statement, ...(all.get(workloadId) ?? [])]);
}

function splitWrongMatches({ state, calendar }: BatchContext, all: VersionsById, id: string): void {
  const versions = all.get(id);
  if (!versions || versions.length < 2) return;
  for (const statement of findWrongMatches(versions, calendar)) {
    const { fingerprint } = statement.identity;
    // An edit that took over, apart from one caller of the old SQL, keeps the workload's open findings.
    if (hasMostRuns(statement, workloadOf(versions, calendar))) state.ledger.split(id, fingerprint);
    moveStatement(all, statement, fingerprint);
  }
}

/** Gives a statement the runs of a one-off that was one of its variants. The stub stays, so that no run is added twice. */
function takeRunsOfStub(statement: Statement, [, , , ...cells]: Stub): void {
  const packed = Int32Array.from(cells);
  const runs = readPastRuns({ ...emptyHistory(), packed }, "").runs(Infinity);
  if (runs.length === 0) return;
  const timed = runs.map((run) => ({ ...run, elapsedMs: run.endMs - run.startHourMs }));
  statement.history.packed = packRuns(statement.history.packed, timed);
  statement.firstMs = Math.min(statement.firstMs, packedEndMs(packed, 0));
}

/** Moves the runs and findings of the variants that were stored before their tokens were known to be volatile. */
function joinVariants(
  context: BatchContext,
  all: VersionsById,
  statement: Statement,
  variants: readonly string[],
): void {
  const { state, nowMs, events, calendar } = context;
  const stored = variants.flatMap((fingerprint) => state.statements.get(fingerprint) ?? []);
  // Variants that were linked as edits have a workload already, which goes on under its id.
  const isLatest = (variant: Statement) => {
    const versions = all.get(variant.workloadId);
    return versions !== undefined && versions.length > 1 && workloadOf(versions, calendar).latest === variant;
  };
  const linked = all.get(statement.workloadId)?.length === 1 ? stored.findLast(isLatest) : undefined;
  const id = linked?.workloadId ?? statement.workloadId;
  for (const one of [statement, ...stored]) {
    const fromId = one.workloadId;
    if (fromId === id) continue;
    moveStatement(all, one, id);
    if (!all.has(fromId)) events.push(...state.ledger.merge(fromId, id, nowMs));
  }
  // A history holds one run from each few hours. With all of them, a frequent statement's first days would be its baseline.
  const sampled = new Set<number>();
  for (const fingerprint of variants) {
    state.aliases.set(fingerprint, { fingerprint: statement.identity.fingerprint, lastMs: nowMs });
    const stub = findStub(state.stubs, statement.identity, fingerprint);
    if (!stub) continue;
    const block = Math.floor((stub[2] * RUNS_PER_DAY) / 24);
    if (!sampled.has(block)) takeRunsOfStub(statement, stub);
    sampled.add(block);
    if (fingerprint !== id && !all.has(fingerprint)) events.push(...state.ledger.merge(fingerprint, id, nowMs));
  }
}

/** In a family up to this size, a new statement is compared with every other. */
const SMALL_FAMILY = 24;

function joinEdits(
  { state, calendar, nowMs, events }: BatchContext,
  all: VersionsById,
  ran: readonly Statement[],
): void {
  const editable = indexEditable(state);
  const workloads = new Map<Versions, Workload>();
  const workloadsOf = (statements: readonly Statement[]) =>
    [...new Set(statements.map(({ workloadId }) => workloadId))].flatMap((id) => {
      const versions = all.get(id);
      if (!versions) return [];
      if (!workloads.has(versions)) workloads.set(versions, workloadOf(versions, calendar));
      return workloads.get(versions) ?? [];
    });
  const searches = new Map<string, (next: Identity) => Workload[]>();
  /** By family. SQL that changes with each run is a chain of edits, which a shortlist made before the first would miss. */
  const lastJoined = new Map<string, Statement>();
  const candidatesFor = ({ identity }: Statement) => {
    const family = editable.inFamily(identity.family);
    const ofOtherOwners = [...editable.withSameText(identity), ...editable.withSameOutput(identity)];
    if (family.length <= SMALL_FAMILY) return workloadsOf([...family, ...ofOtherOwners]);
    const search = searches.get(identity.family) ?? shortlistReplaceable(workloadsOf(family), nowMs);
    searches.set(identity.family, search);
    const shortlist = search(identity).map(({ latest }) => latest);
    return workloadsOf(shortlist.concat(ofOtherOwners, lastJoined.get(identity.family) ?? []));
  };
  const young = [...new Set(ran.map(({ workloadId }) => workloadId))].flatMap((id) => {
    const versions = all.get(id);
    return versions && mayBeEdit(versions) ? workloadOf(versions, calendar) : [];
  });
  for (const next of young.sort((a, b) => a.firstMs - b.firstMs)) {
    const predecessor = findPredecessor(next, candidatesFor(next.latest));
    if (!predecessor) continue;
    events.push(...state.ledger.merge(next.id, predecessor.id, nowMs));
    for (const statement of all.get(next.id) ?? []) moveStatement(all, statement, predecessor.id);
    lastJoined.set(next.latest.identity.family, next.latest);
  }
}

/** `ran` are the statements that ran in this batch. Only their workloads can change. */
export function linkVersions(
  context: BatchContext,
  ran: readonly Statement[],
  earlier: ResolvedBatch["earlier"],
): VersionsById {
  const { statements } = context.state;
  const all = groupBy(statements.values(), ({ workloadId }) => workloadId);
  for (const [fingerprint, variants] of earlier) {
    const statement = statements.get(fingerprint);
    if (statement) joinVariants(context, all, statement, variants);
  }
  for (const id of new Set(ran.map(({ workloadId }) => workloadId))) splitWrongMatches(context, all, id);
  joinEdits(context, all, ran);
  return all;
}
