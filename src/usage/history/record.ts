// Adds a batch to the history of usage, in place of any earlier reading of the same time.
import { addMonths, calendarIn } from "../../base/calendar.js";
import { groupBy } from "../../base/collections.js";
import { DAY, HOUR } from "../../base/units.js";
import type { HeldHour } from "../../reservations/held.js";
import { adminKey } from "../../reservations/id.js";
import type { Origin } from "../../workloads/accounts.js";
import { REPLACEABLE_MS } from "../../workloads/history/history.js";
import type { LabelSettings } from "../../workloads/label-set.js";
import { type Scope, scopeKey } from "../../workloads/scope.js";
import { daysBetween } from "../days.js";
import { type ContinuousJobs, spreadContinuous } from "./continuous.js";
import { type JobIds, markWithoutIds, recordJobIds } from "./counted-jobs.js";
import { MONTHS_KEPT, PARTS, type UsageHistory, changePart, listAgreeing, listParts, readPart } from "./history.js";
import { limitDay, limitRows } from "./limit-rows.js";
import { mergeHeld } from "./merge-held.js";
import { type UsageTable, mergeTables } from "./table.js";
import { type Counted, tabulateUsage } from "./tabulate.js";

export interface UsageBatch {
  /** What was read. Undefined means everything. */
  readonly scope?: Scope | readonly Scope[];
  /** History is known up to here. */
  readonly untilMs: number;
  readonly summaries: readonly Counted[];
  /** The batch has every job of its scope that ended in this time, and some may have come before. Without it, all are new. */
  readonly replaces?: { readonly fromMs: number; readonly toMs: number };
  readonly continuous?: ContinuousJobs;
  /** For a batch from files: the jobs that it counts. */
  readonly jobIds?: JobIds;
  /** What reservations were billed for. */
  readonly held?: readonly HeldHour[];
}

/** Empty for a batch of everything. */
export const scopesOfBatch = ({ scope = [] }: Pick<UsageBatch, "scope">): Scope[] => [scope].flat();

export interface UsageSettings extends LabelSettings {
  readonly timeZone: string;
}

/** For this long after it ended, an hour is checked for late jobs. */
export const CHECKED_MS = 48 * HOUR;

const MAX_STATEMENTS_IN_HOUR = 2000;

const isClosed = ({ isStored, scopes }: UsageHistory, scope: string, ms: number) =>
  !isStored || ms < (scopes.get(scope)?.closedUntilMs ?? 0);

/** A project that has no batches of its own any more ages with the others. */
const listDueParts = (usage: UsageHistory, { untilMs }: UsageBatch, covers: (where: Origin) => boolean) =>
  listParts(usage).filter(
    ({ kind, scope, toDay }) =>
      kind === "hours" && toDay * DAY + CHECKED_MS + REPLACEABLE_MS <= untilMs && covers(usage.scopes.get(scope) ?? {}),
  );

function listReplacedParts(batch: UsageBatch): string[] {
  const { replaces } = batch;
  if (!replaces) return [];
  const days = daysBetween(Math.floor(replaces.fromMs / DAY), Math.ceil(replaces.toMs / DAY));
  return scopesOfBatch(batch).flatMap((scope) => days.map((day) => PARTS.hours(scopeKey(scope), day * DAY)));
}

const spread = (
  { continuous: counts }: UsageHistory,
  { continuous, untilMs }: UsageBatch,
  { timeZone }: UsageSettings,
) => (continuous ? spreadContinuous(counts, continuous, untilMs, calendarIn(timeZone)) : { hours: [], counts });

/** The parts that must be loaded before `recordUsage`. */
export function partsOfBatch(
  usage: UsageHistory,
  batch: UsageBatch,
  covers: (where: Origin) => boolean,
  settings: UsageSettings,
): string[] {
  const names = new Set(listReplacedParts(batch));
  // A UTC day overlaps the local days on either side of it.
  const addMonthsAround = (scope: string, day: number) =>
    [day - 1, day + 1].forEach((one) => names.add(PARTS.days(scope, one)));
  for (const [scope, summaries] of groupBy(batch.summaries, ({ identity }) => scopeKey(identity))) {
    for (const day of new Set(summaries.map(({ hourMs }) => Math.floor(hourMs / DAY)))) {
      names.add(PARTS.hours(scope, day * DAY));
      if (isClosed(usage, scope, day * DAY) || (day + 1) * DAY + CHECKED_MS <= batch.untilMs)
        addMonthsAround(scope, day);
    }
  }
  for (const { name, scope, fromDay } of listDueParts(usage, batch, covers)) {
    names.add(name);
    addMonthsAround(scope, fromDay);
  }
  for (const { identity, hourMs } of spread(usage, batch, settings).hours)
    addMonthsAround(scopeKey(identity), Math.floor(hourMs / DAY));
  for (const { hourMs } of batch.held ?? []) names.add(PARTS.held(hourMs));
  for (const day of batch.jobIds?.keys() ?? []) names.add(PARTS.jobIds(day));
  return [...names];
}

export function addToDays(
  usage: UsageHistory,
  scope: string,
  added: readonly UsageTable[],
  settings: UsageSettings,
): void {
  for (const [day, own] of groupBy(added, (table) => table.day)) {
    changePart(usage, PARTS.days(scope, day), ({ tables }) => {
      const old = tables.find((table) => table.day === day);
      const merged = mergeTables(old ? [old, ...own] : own);
      const others = tables.filter((table) => table !== old);
      const table = usage.isStored ? limitDay(merged, usage.scopes.size, settings) : merged;
      return { tables: [...others, table].sort((a, b) => a.day - b.day) };
    });
  }
}

function takeReplaced(usage: UsageHistory, batch: UsageBatch): UsageTable[] {
  const { fromMs: startMs = 0, toMs = 0 } = batch.replaces ?? {};
  const isReplaced = ({ fromMs = -1 }: UsageTable) => fromMs >= startMs && fromMs < toMs;
  return listReplacedParts(batch).flatMap((name) => {
    const { tables } = readPart(usage, name);
    if (tables.length > 0) changePart(usage, name, () => ({ tables: tables.filter((table) => !isReplaced(table)) }));
    return tables.filter(isReplaced);
  });
}

function recordHeld(usage: UsageHistory, hours: readonly HeldHour[]): void {
  for (const [name, added] of groupBy(hours, ({ hourMs }) => PARTS.held(hourMs))) {
    changePart(usage, name, ({ held }) => {
      const keyOf = (hour: HeldHour) => `${adminKey(hour)} ${hour.edition} ${Math.floor(hour.hourMs / HOUR)}`;
      const readings = groupBy([...held, ...added], keyOf).values();
      return { held: Array.from(readings, (same) => same.reduce(mergeHeld)) };
    });
  }
}

function closeAndForget(
  usage: UsageHistory,
  batch: UsageBatch,
  covers: (where: Origin) => boolean,
  settings: UsageSettings,
) {
  for (const { name, scope, toDay } of listDueParts(usage, batch, covers)) {
    addToDays(usage, scope, readPart(usage, name).tables, settings);
    usage.parts.delete(name);
    const own = usage.scopes.get(scope);
    if (own) own.closedUntilMs = Math.max(own.closedUntilMs, toDay * DAY);
  }
  const firstDay = addMonths(calendarIn(settings.timeZone).dayOf(batch.untilMs), -MONTHS_KEPT);
  if (usage.firstDay === undefined || usage.firstDay >= firstDay) return;
  usage.firstDay = firstDay;
  // The first local hours of a month can lie in the UTC month before it.
  for (const { name, kind, toDay } of listParts(usage))
    if (kind === "days" ? toDay <= firstDay : kind === "held" && toDay < firstDay) usage.parts.delete(name);
}

/**
 * Leaves out the second reading of an hour that cannot be replaced: it has been added to its day, or it came from files
 * that did not name the project or the region.
 */
export function listCountable<T extends Counted>(
  usage: UsageHistory,
  batch: UsageBatch,
  summaries: readonly T[],
): readonly T[] {
  if (!batch.scope || !batch.replaces || !usage.isStored) return summaries;
  const lastHours = new Map(
    scopesOfBatch(batch).map((scope) => {
      const unnamed = listAgreeing(usage, scope).filter((other) => scopeKey(other) !== scopeKey(scope));
      return [scopeKey(scope), Math.max(-1, ...unnamed.map((other) => other.lastHourMs ?? -1))];
    }),
  );
  return summaries.filter(({ identity, hourMs }) => {
    const scope = scopeKey(identity);
    return hourMs > (lastHours.get(scope) ?? -1) && !isClosed(usage, scope, hourMs);
  });
}

/** Returns the tables that it added, and those that they replace. */
export function recordUsage(
  usage: UsageHistory,
  batch: UsageBatch,
  covers: (where: Origin) => boolean,
  settings: UsageSettings,
): { added: UsageTable[]; replaced: UsageTable[] } {
  const { summaries, replaces, untilMs } = batch;
  const [added, replaced]: [UsageTable[], UsageTable[]] = [[], takeReplaced(usage, batch)];
  for (const scope of scopesOfBatch(batch)) {
    if (!usage.scopes.has(scopeKey(scope)))
      usage.scopes.set(scopeKey(scope), { ...scope, sinceMs: replaces?.fromMs, closedUntilMs: 0 });
    if (replaces) markWithoutIds(usage, scope, replaces);
  }
  for (const [scope, own] of groupBy(summaries, ({ identity }) => scopeKey(identity))) {
    const { project, region } = own[0].identity;
    const known = usage.scopes.get(scope) ?? { project, region, closedUntilMs: 0 };
    usage.scopes.set(scope, {
      ...known,
      lastHourMs: own.reduce((ms, { hourMs }) => Math.max(ms, hourMs), known.lastHourMs ?? 0),
    });
    const fromMsOf = (hourMs: number) =>
      isClosed(usage, scope, hourMs) ? undefined : Math.max(hourMs, replaces?.fromMs ?? 0);
    const tables = tabulateUsage(own, calendarIn(settings.timeZone), fromMsOf);
    addToDays(
      usage,
      scope,
      tables.filter(({ fromMs }) => fromMs === undefined),
      settings,
    );
    for (const table of tables) {
      added.push(table);
      if (table.fromMs === undefined) continue;
      const limited = limitRows(table, MAX_STATEMENTS_IN_HOUR, settings);
      changePart(usage, PARTS.hours(scope, table.fromMs), (part) => ({ tables: [...part.tables, limited] }));
    }
  }
  const { hours, counts } = spread(usage, batch, settings);
  usage.continuous = counts;
  // No later read replaces these, so they go straight to their days.
  for (const [scope, own] of groupBy(hours, ({ identity }) => scopeKey(identity))) {
    const tables = tabulateUsage(own, calendarIn(settings.timeZone), () => undefined);
    addToDays(usage, scope, tables, settings);
    added.push(...tables);
  }
  for (const { reservation, edition } of added.flatMap(({ keys }) => keys))
    if (reservation && edition && !usage.editions.has(reservation)) usage.editions.set(reservation, edition);
  for (const { day } of added) usage.firstDay = Math.min(usage.firstDay ?? day, day);
  usage.untilMs = Math.max(usage.untilMs, untilMs);
  recordHeld(usage, batch.held ?? []);
  if (batch.jobIds) recordJobIds(usage, batch.jobIds);
  if (usage.isStored) closeAndForget(usage, batch, covers, settings);
  return { added, replaced };
}
