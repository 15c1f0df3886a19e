// The catalog of known statements: stores each new hour under its statement, and forgets what is no longer needed.
import type { Calendar } from "../base/calendar.js";
import { groupBy } from "../base/collections.js";
import { sum } from "../base/statistics.js";
import { DAY, HOUR } from "../base/units.js";
import { ACCOUNT_DAYS_KEPT, type Account, type Origin } from "./accounts.js";
import type { Activity } from "./activity.js";
import {
  DAYS_KEPT,
  type DailyTotals,
  type DayTotals,
  addToDay,
  dropDaysBefore,
  readDays,
} from "./history/daily-totals.js";
import { addHour, closeHours, emptyHistory, withHours } from "./history/history.js";
import { packRuns, packedCount, packedEndMs } from "./history/packed-runs.js";
import { dropOldHours } from "./hour-set.js";
import type { HourSummary } from "./hour-summary.js";
import { scopeKey } from "./scope.js";
import { findTables } from "./statement-tables.js";
import { type Stubs, addStub, findStub, forgetStubs, removeStub } from "./stubs.js";
import type { Statement } from "./workload.js";

/** The cost of one principal's one-off queries, which have no statement left to carry it. */
export interface OneOffs {
  readonly project?: string;
  readonly region?: string;
  readonly principal?: string;
  readonly days: DailyTotals;
}

/** Every statement that is known. */
export interface Catalog {
  /** By fingerprint. */
  readonly statements: Map<string, Statement>;
  readonly stubs: Stubs;
  readonly oneOffs: Map<string, OneOffs>;
  readonly accounts: Map<string, Account>;
  readonly activities: Map<string, Activity>;
  /** By fingerprint: for a statement that was forgotten, another statement of its workload. Its old cost needs that. */
  readonly aliases: Map<string, { readonly fingerprint: string; readonly lastMs: number }>;
}

/** Long enough to see a weekly query again. */
export const SHORT_RETENTION_MS = 8 * DAY;
/** Long enough to see a monthly one, which is worth it for what a scheduler runs and for what is costly. */
const LONG_RETENTION_MS = 40 * DAY;
const COSTLY_SLOT_MS = HOUR;

function retentionMs({ identity, history, firstMs, lastMs }: Statement): number {
  const last = withHours(history.detailed, history.hours).at(-1);
  const notable = identity.scheduled || lastMs - firstMs > SHORT_RETENTION_MS || (last?.slotMs ?? 0) >= COSTLY_SLOT_MS;
  return notable ? LONG_RETENTION_MS : SHORT_RETENTION_MS;
}

/** How long a statement can be idle before it is taken for a one-off; forever, once it has run on a second day. */
function idleTimeoutMs({ identity, history, firstMs, lastMs, unaudited, workloadId }: Statement): number {
  if (unaudited || lastMs - firstMs >= 20 * HOUR || workloadId !== identity.fingerprint) return Infinity;
  if (identity.scheduled || identity.transfer) return 3 * DAY;
  return firstMs === lastMs && packedCount(history.packed) === 0 ? HOUR : DAY + 2 * HOUR;
}

export const keyOfOneOffs = ({ project, region, principal }: Origin): string => `${project} ${region} ${principal}`;

export function addToOneOffs({ oneOffs }: Pick<Catalog, "oneOffs">, origin: Origin, days: readonly DayTotals[]): void {
  const { project, region, principal } = origin;
  const own = oneOffs.get(keyOfOneOffs(origin)) ?? { project, region, principal, days: [] };
  for (const { day, totals } of days) addToDay(own.days, day, totals);
  if (own.days.length > 0) oneOffs.set(keyOfOneOffs(origin), own);
}

/** As long as cost is kept. */
const ALIAS_RETENTION_MS = 430 * DAY;

/** The id of the workload that a statement belongs to, or belonged to when it was forgotten. */
export function findWorkloadId({ statements, aliases }: Catalog, fingerprint: string): string {
  const seen = new Set<string>();
  let id = fingerprint;
  while (!statements.has(id) && aliases.has(id) && !seen.has(id)) {
    seen.add(id);
    id = aliases.get(id)?.fingerprint ?? id;
  }
  return statements.get(id)?.workloadId ?? id;
}

/** Removes a statement that has been idle for too long at `atMs`, keeping its cost, and a stub if it is a one-off. */
function retire(catalog: Catalog, statement: Statement, atMs: number, calendar: Calendar): boolean {
  const { identity, history, lastMs, workloadId } = statement;
  const idleMs = atMs - lastMs;
  if (idleMs <= HOUR) return false;
  const forgetMs = retentionMs(statement);
  if (idleMs <= Math.min(idleTimeoutMs(statement), forgetMs)) return false;
  closeHours(history, Infinity, calendar);
  // Jobs that are not audited are no one-off queries, so their stand-in stays for as long as it holds cost.
  if (statement.unaudited && history.days.length > 0) return false;
  catalog.statements.delete(identity.fingerprint);
  if (workloadId !== identity.fingerprint)
    catalog.aliases.set(identity.fingerprint, { fingerprint: workloadId, lastMs });
  addToOneOffs(catalog, identity, readDays(history.days));
  if (idleMs <= forgetMs) {
    const hours = [Math.floor((lastMs + forgetMs) / HOUR), Math.floor(lastMs / HOUR)] as const;
    const runs = packRuns(history.packed, history.detailed);
    addStub(catalog.stubs, scopeKey(identity), [identity.fingerprint, ...hours, ...runs]);
  }
  return true;
}

function newStatement(catalog: Catalog, summary: HourSummary): Statement {
  const { identity, unaudited, hourMs, firstEndMs } = summary;
  const { fingerprint } = identity;
  const history = emptyHistory();
  const [, forgetHour = 0, lastHour = 0, ...packed] = findStub(catalog.stubs, identity, fingerprint) ?? [];
  removeStub(catalog.stubs, identity, fingerprint);
  if (hourMs <= forgetHour * HOUR) {
    history.packed = Int32Array.from(packed);
    history.closedUntilMs = (lastHour + 1) * HOUR;
  }
  const firstMs = packedCount(history.packed) > 0 ? packedEndMs(history.packed, 0) : firstEndMs;
  const statement = {
    identity,
    unaudited,
    workloadId: fingerprint,
    firstMs,
    lastMs: firstEndMs,
    reservation: undefined,
    edition: undefined,
    development: undefined,
    script: undefined,
    tables: findTables(identity, summary.typical ?? {}),
    history,
  };
  catalog.statements.set(fingerprint, statement);
  return statement;
}

/** Adds an hour's jobs to their statement, and returns that. They must not be in the catalog already. */
export function recordHour(catalog: Catalog, summary: HourSummary, calendar: Calendar): Statement {
  const { identity, hourMs } = summary;
  let statement = catalog.statements.get(identity.fingerprint);
  // Ageing here, as well as after each batch, makes the result the same however the history is cut into batches.
  if (!statement || retire(catalog, statement, hourMs, calendar)) statement = newStatement(catalog, summary);
  addHour(statement.history, summary, calendar);
  statement.firstMs = Math.min(statement.firstMs, summary.firstEndMs);
  if (summary.lastEndMs >= statement.lastMs) {
    statement.lastMs = summary.lastEndMs;
    statement.development = summary.development || undefined;
    if (summary.typical) statement.tables = findTables(identity, summary.typical);
    for (const { reservation, edition } of summary.shares) {
      if (reservation) [statement.reservation, statement.edition] = [reservation, edition];
    }
    // An unchanged text is kept as it is, so that a batch's copy of it can be freed.
    const { text } = statement.identity;
    statement.identity = text === identity.text ? { ...identity, text } : identity;
  }
  return statement;
}

const BASELINE_RUNS = 12;

/** An old version is its workload's baseline for a while, and for as long as the later ones have too few runs for one. */
function isStillNeeded({ lastMs }: Statement, edits: readonly Statement[] | undefined, atMs: number): boolean {
  if (!edits) return false;
  if (atMs - lastMs <= LONG_RETENTION_MS) return true;
  const later = edits.filter((edit) => edit.lastMs > lastMs);
  const runs = sum(later.map(({ history }) => packedCount(history.packed) + history.detailed.length));
  return runs < BASELINE_RUNS && later.some((edit) => atMs - edit.lastMs <= LONG_RETENTION_MS);
}

/** Closes and forgets what has aged by `atMs`, before which no hour will come again. */
export function applyRetention(catalog: Catalog, atMs: number, covers: (where: Origin) => boolean, calendar: Calendar) {
  const firstDay = calendar.dayOf(atMs) - DAYS_KEPT;
  const edits = [...catalog.statements.values()].filter(
    ({ workloadId, identity }) => workloadId !== identity.fingerprint,
  );
  const editsById = groupBy(edits, ({ workloadId }) => workloadId);
  for (const statement of catalog.statements.values()) {
    if (!covers(statement.identity)) continue;
    closeHours(statement.history, atMs, calendar);
    dropDaysBefore(statement.history.days, firstDay);
    if (!isStillNeeded(statement, editsById.get(statement.workloadId), atMs))
      retire(catalog, statement, atMs, calendar);
  }
  forgetStubs(catalog.stubs, atMs);
  for (const [key, { lastMs }] of catalog.aliases) if (atMs - lastMs > ALIAS_RETENTION_MS) catalog.aliases.delete(key);
  for (const [key, activity] of catalog.activities) {
    if (covers(activity)) dropOldHours(activity, atMs);
    if (activity.hours.length === 0) catalog.activities.delete(key);
  }
  const dropOldDays = (rows: Map<string, OneOffs> | Map<string, Account>, beforeDay: number) => {
    for (const [key, row] of rows) {
      if (covers(row)) dropDaysBefore(row.days, beforeDay);
      if (row.days.length === 0) rows.delete(key);
    }
  };
  dropOldDays(catalog.oneOffs, firstDay);
  dropOldDays(catalog.accounts, calendar.dayOf(atMs) - ACCOUNT_DAYS_KEPT);
}
