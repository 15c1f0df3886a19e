// Converts a statement, with its runs and daily totals, to its stored form and back.
import { listColumns, nameColumns } from "../../base/columns.js";
import { DAY_COLUMNS, type DailyTotals } from "../../workloads/history/daily-totals.js";
import { type DetailedRun, detailedRun } from "../../workloads/history/history.js";
import type { Outcomes } from "../../workloads/history/outcomes.js";
import { PACKED_WIDTH, type PackedRuns, packedCount } from "../../workloads/history/packed-runs.js";
import { type Profile, figuresIn, figuresToText } from "../../workloads/history/profile.js";
import type { Totals } from "../../workloads/history/totals.js";
import type { Identity } from "../../workloads/identity.js";
import type { StatementTables } from "../../workloads/statement-tables.js";
import { shareTableName } from "../../workloads/tables.js";
import type { Statement } from "../../workloads/workload.js";
import type {
  StoredDays,
  StoredIdentity,
  StoredOutcomes,
  StoredProfile,
  StoredRun,
  StoredStatement,
  StoredTables,
  StoredTotals,
  Unchanged,
} from "./stored.js";

export const encodeDays = (days: DailyTotals): StoredDays => nameColumns(days, DAY_COLUMNS);
export const decodeDays = (stored: StoredDays): DailyTotals => listColumns(stored, DAY_COLUMNS);

function encodePacked(packed: PackedRuns): number[] {
  const count = packedCount(packed);
  const columns = new Array<number>(packed.length);
  packed.forEach((cell, at) => {
    const column = at % PACKED_WIDTH;
    columns[column * count + (at - column) / PACKED_WIDTH] = column ? cell : cell - (packed[at - PACKED_WIDTH] ?? 0);
  });
  return columns;
}

function decodePacked(columns: readonly number[]): PackedRuns {
  const count = columns.length / PACKED_WIDTH;
  const packed = new Int32Array(columns.length);
  columns.forEach((cell, index) => {
    const at = (index % count) * PACKED_WIDTH + Math.floor(index / count);
    packed[at] = index < count ? cell + (packed[at - PACKED_WIDTH] ?? 0) : cell;
  });
  return packed;
}

/** Adds the profile's traits to `traits`, if they are new. */
function encodeProfile(profile: Profile, traits: string[]): StoredProfile {
  if (!traits.includes(profile.traits)) traits.push(profile.traits);
  const { hash = null, figures, previous = null, timing, checksums } = profile;
  const codes = figures === undefined ? null : figuresIn(profile);
  const stored: StoredProfile = [traits.indexOf(profile.traits), hash, codes, previous];
  if (timing ?? checksums) stored.push(timing ? [timing.waitedMs, timing.slowestStage, timing.slowestMs] : null);
  if (checksums) stored.push([checksums.literals, checksums.comments]);
  return stored;
}

function encodeRun(run: DetailedRun, traits: string[]): StoredRun {
  const { jobId, endMs, elapsedMs = null, slotMs = null, bytesProcessed = null, onDemandBytes = null, profile } = run;
  const stored: StoredRun = [jobId, endMs, elapsedMs, slotMs, bytesProcessed, onDemandBytes, run.failed ? 1 : 0];
  stored.push(profile ? encodeProfile(profile, traits) : null);
  stored.push(run.durationMs === undefined ? null : run.durationMs - (elapsedMs ?? 0));
  if (run.rowsWritten !== undefined) stored.push(run.rowsWritten);
  return stored;
}

const decodeProfile = (
  [index, hash, figures, previous, timing, checksums]: StoredProfile,
  traits: readonly string[],
): Profile => ({
  traits: traits[index] ?? "{}",
  hash: hash ?? undefined,
  figures: figures ? figuresToText(figures) : undefined,
  previous: previous ?? undefined,
  timing: timing ? { waitedMs: timing[0], slowestStage: timing[1], slowestMs: timing[2] } : undefined,
  checksums: checksums && { literals: checksums[0], comments: checksums[1] },
});

function decodeRun(stored: StoredRun, traits: readonly string[]): DetailedRun {
  const [jobId, endMs, elapsedMs, slotMs, bytesProcessed, onDemandBytes, failed, profile, queuedMs, rowsWritten] =
    stored;
  const run = {
    jobId,
    endMs,
    elapsedMs: elapsedMs ?? undefined,
    durationMs: typeof queuedMs === "number" ? queuedMs + (elapsedMs ?? 0) : undefined,
    rowsWritten,
    slotMs: slotMs ?? undefined,
    bytesProcessed: bytesProcessed ?? undefined,
    onDemandBytes: onDemandBytes ?? undefined,
    failed: failed === 1,
  };
  return detailedRun(run, profile ? decodeProfile(profile, traits) : undefined);
}

const storeIdentity = (identity: Identity): Unchanged<Identity, StoredIdentity> => identity;
const storeTables = (tables: StatementTables): Unchanged<StatementTables, StoredTables> => tables;
const storeOutcomes = (outcomes: Outcomes): Unchanged<Outcomes, StoredOutcomes> => outcomes;
const storeTotals = (totals: Totals): Unchanged<Totals, StoredTotals> => totals;

export function encodeStatement({
  identity,
  unaudited,
  workloadId,
  firstMs,
  lastMs,
  reservation,
  edition,
  development,
  script,
  tables,
  history,
}: Statement): StoredStatement {
  const traits: string[] = [];
  const encodeRuns = (runs: readonly DetailedRun[]) => runs.map((run) => encodeRun(run, traits));
  return {
    identity: storeIdentity(identity),
    unaudited,
    workloadId,
    firstMs,
    lastMs,
    reservation,
    edition,
    development,
    script,
    tables: storeTables(tables),
    closedUntilMs: history.closedUntilMs,
    outcomes: storeOutcomes(history.outcomes),
    detailed: encodeRuns(history.detailed),
    hours: history.hours.map(({ hourMs, firstEndMs, lastEndMs, totals, runs, sample, succeededMs, failures }) => ({
      ...{ hourMs, firstEndMs, lastEndMs, runs, succeededMs, failures },
      totals: storeTotals(totals),
      sample: encodeRuns(sample),
    })),
    traits,
    packed: encodePacked(history.packed),
    days: encodeDays(history.days),
  };
}

export function decodeStatement(stored: StoredStatement): Statement {
  const decodeRuns = (runs: readonly StoredRun[]) => runs.map((run) => decodeRun(run, stored.traits));
  return {
    identity: stored.identity,
    unaudited: stored.unaudited,
    workloadId: stored.workloadId,
    firstMs: stored.firstMs,
    lastMs: stored.lastMs,
    reservation: stored.reservation,
    edition: stored.edition,
    development: stored.development,
    script: stored.script,
    tables: { ...stored.tables, reads: stored.tables.reads.map(shareTableName) },
    history: {
      hours: stored.hours.map((hour) => ({ ...hour, sample: decodeRuns(hour.sample) })),
      closedUntilMs: stored.closedUntilMs,
      detailed: decodeRuns(stored.detailed),
      packed: decodePacked(stored.packed),
      days: decodeDays(stored.days),
      outcomes: stored.outcomes,
    },
  };
}
