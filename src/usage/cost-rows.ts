// Prices the history of usage for some days. `top`, the report, the digest and budgets all sum these rows, so they agree.
import { calendarIn, startOfDay } from "../base/calendar.js";
import { append, flatten, groupBy, lazy, mapDefined } from "../base/collections.js";
import { sumOf } from "../base/statistics.js";
import { HOUR } from "../base/units.js";
import type { HeldHour } from "../reservations/held.js";
import { adminKey } from "../reservations/id.js";
import { type Catalog, findWorkloadId } from "../workloads/catalog.js";
import { type Totals, countRuns, noTotals, sumTotals } from "../workloads/history/totals.js";
import { NO_LABELS, labelsIn } from "../workloads/label-set.js";
import type { Matchable } from "../workloads/matcher.js";
import { scopeKey } from "../workloads/scope.js";
import { type Charge, type HourUse, shareBill } from "./bill.js";
import { type Cost, NO_COST, addCosts } from "./cost.js";
import type { DayRange } from "./days.js";
import { type UsageHistory, partsOfDays, readPart, withEdition } from "./history/history.js";
import {
  HOURS_BEFORE,
  HOUR_COUNT,
  type UsageKey,
  type UsageRow,
  type UsageTable,
  idOfKey,
  mergeTables,
  rowsOf,
} from "./history/table.js";
import { type Pricing, ownUsePrice } from "./prices.js";
import { type Rates, priceTotals, ratesAt } from "./pricing.js";

export interface CostRow {
  readonly day: number;
  readonly key: UsageKey;
  /** Set on the part of a reservation's bill that belongs to no watched job. */
  readonly unassigned?: "idle" | "unwatched";
  readonly totals: Totals;
  readonly cost: Cost;
  /** The parts of its dollars that are for a baseline, and for autoscaled slots that it left idle. */
  readonly baselineUsd: number;
  readonly heldUsd: number;
}

export interface CostSettings {
  readonly timeZone: string;
  readonly pricing: Pricing;
}

/** A row of a table, with the share of its slot time that a timeline covers. */
interface Covered extends UsageRow {
  covered: number;
}

/** Hours are numbered by the UTC hour in which they begin. */
const numberOf = (hourMs: number) => Math.floor(hourMs / HOUR);

/** One table for each project, region and day. */
export function readTables(usage: UsageHistory, parts: readonly string[], { fromDay, toDay }: DayRange): UsageTable[] {
  const tables = parts
    .flatMap((name) => readPart(usage, name).tables)
    .filter(({ day }) => day >= fromDay && day <= toDay);
  return Array.from(groupBy(tables, ({ day, keys }) => `${day} ${scopeKey(keys[0] ?? {})}`).values(), mergeTables);
}

type UsesIn = (hourMs: number, reservation: string) => readonly HourUse<Covered>[];

/**
 * The rows of one day's tables, and their uses of each reservation. A row has only the hours in which it ran, so it is
 * spread over those as its whole table's use was.
 */
function readDay(tables: readonly UsageTable[], startMs: number): { rows: Covered[]; usesIn: UsesIn } {
  const spread = tables.map((table) => ({
    slotMsByHour: table.slotMsByHour,
    rows: rowsOf(table).map(({ key, totals, slots, hours }): Covered => ({ key, totals, slots, hours, covered: 0 })),
  }));
  const byReservation = lazy(() => {
    const index = new Map<string, [Weighted, ...Weighted[]]>();
    for (const { slotMsByHour, rows } of spread) {
      for (const row of rows) {
        const reservation = row.key.reservation ?? "";
        const weights = slotMsByHour[reservation] ?? [];
        const whole = weights.reduce((total, slotMs, hour) => (row.hours & (1 << hour) ? total + slotMs : total), 0);
        if (whole) append(index, reservation.toLowerCase(), { row, weights, whole });
      }
    }
    return index;
  });
  function usesIn(hourMs: number, reservation: string): HourUse<Covered>[] {
    const hour = numberOf(hourMs) - numberOf(startMs) + HOURS_BEFORE;
    if (hour < 0 || hour >= HOUR_COUNT) return [];
    return mapDefined(byReservation().get(reservation.toLowerCase()) ?? [], ({ row, weights, whole }) => {
      const share = row.hours & (1 << hour) ? (weights[hour] ?? 0) / whole : 0;
      if (share === 0) return undefined;
      const runs = Math.max(1, countRuns(row.totals));
      return { row, slotMs: share * row.totals.slotMs, runs: share * runs, slots: Math.max(1, row.slots / runs) };
    });
  }
  return { rows: flatten(spread.map(({ rows }) => rows)), usesIn };
}

interface Weighted {
  readonly row: Covered;
  /** By hour, and their sum over the row's hours. */
  readonly weights: readonly number[];
  readonly whole: number;
}

/** More of a day's autoscaled slots than this, in hours with no watched job near, shows that other projects use them. */
const UNWATCHED_SHARE = 0.05;

/** One day's hours of one admin project and edition. It notes in each row how much of it they cover. */
function* chargeHours(hours: readonly HeldHour[], usesIn: UsesIn, pricing: Pricing): Iterable<Charge<Covered>[]> {
  // Slots that were raised at the end of an hour are held into the next.
  const usesNear = (hourMs: number, id: string) => {
    const uses = usesIn(hourMs, id);
    return uses.length > 0
      ? uses
      : usesIn(hourMs - HOUR, id).map((use) => ({ ...use, slotMs: 0, runs: Math.min(1, use.runs) }));
  };
  const scaled = hours.flatMap(({ hourMs, reservations }) => reservations.map((held) => ({ ...held, hourMs })));
  const shared = new Set<string>();
  for (const [id, own] of groupBy(scaled, (held) => held.id)) {
    const alone = own.filter(({ hourMs }) => usesNear(hourMs, id).length === 0);
    const [aloneMs, allMs] = [alone, own].map((some) => sumOf(some, ({ autoscaleSlotMs }) => autoscaleSlotMs));
    if ((aloneMs ?? 0) > UNWATCHED_SHARE * (allMs ?? 0)) shared.add(id);
  }
  for (const hour of hours) {
    const useOf = (id: string) => {
      const uses = usesNear(hour.hourMs, id);
      for (const { row, slotMs } of uses) if (slotMs) row.covered += slotMs / row.totals.slotMs;
      return { uses, isShared: shared.has(id) };
    };
    yield shareBill(hour, useOf, pricing);
  }
}

const noDollars = () => ({ usd: 0, user: 0, assumed: 0, list: 0, baseline: 0, held: 0, autoscale: 0 });

/** A row for each payer of these charges. */
function sumCharges(day: number, hour: HeldHour, byHour: Iterable<Charge<Covered>[]>): CostRow[] {
  const sums = new Map<Covered | string, { first: Charge<Covered>; by: ReturnType<typeof noDollars> }>();
  for (const charges of byHour) {
    for (const charge of charges) {
      const { to, reservation, kind, basis, usd } = charge;
      const payer = typeof to === "string" ? `${to} ${reservation}` : to;
      let own = sums.get(payer);
      if (!own) sums.set(payer, (own = { first: charge, by: noDollars() }));
      own.by.usd += usd;
      own.by[basis] += usd;
      own.by[kind] += usd;
    }
  }
  const [{ region, edition, adminProject }, totals] = [hour, noTotals()];
  return Array.from(sums.values(), ({ first: { to, reservation }, by }) => {
    const cost = { ...NO_COST, usd: by.usd, timelineUsd: by.usd, userUsd: by.user, assumedUsd: by.assumed };
    const [baselineUsd, heldUsd] = [by.baseline, by.held];
    if (typeof to !== "string") return { day, key: to.key, totals, cost, baselineUsd, heldUsd };
    reservation ??= `commitments of ${adminProject} in ${region}`;
    const key = { region, edition, reservation, labels: NO_LABELS };
    return { day, key, totals, cost, baselineUsd, heldUsd, unassigned: to };
  });
}

function rowOfUse(day: number, { key, totals, covered }: Covered, rates: Rates): CostRow {
  // Rounding must not leave a trace of a row at the list price.
  const uncovered = covered > 1 - 1e-9 ? 0 : 1 - covered;
  return { day, key, totals, cost: priceTotals(totals, rates, uncovered), baselineUsd: 0, heldUsd: 0 };
}

/**
 * The rows of each day in turn. Jobs count on the day when they end, and a reservation's bill on the day when its slots
 * were held. Slot time that no timeline covers is priced as used. The parts of `partsOfDays` must be loaded.
 */
export function* priceEachDay(usage: UsageHistory, range: DayRange, settings: CostSettings): Iterable<CostRow[]> {
  const [{ pricing }, calendar] = [settings, calendarIn(settings.timeZone)];
  const parts = partsOfDays(usage, range);
  const tables = groupBy(readTables(usage, parts, range), ({ day }) => day);
  const held = groupBy(
    parts
      .flatMap((name) => readPart(usage, name).held)
      .filter((hour) => hour.hourMs < usage.untilMs && ownUsePrice(pricing, hour) === undefined),
    ({ hourMs }) => calendar.dayOf(hourMs),
  );
  const read = new Map(
    Array.from(tables, ([day, own]) => [day, lazy(() => readDay(own, startOfDay(day, calendar)))] as const),
  );
  // The first jobs of the range may have run on the day before it.
  const days = [...new Set([...tables.keys(), ...held.keys()])].filter(
    (day) => day >= range.fromDay - 1 && day < range.toDay,
  );
  // The next day's hours can cover the last of a day that was stored in another time zone.
  let finishLast: (() => CostRow[]) | undefined;
  for (const day of days.sort((a, b) => a - b)) {
    for (const earlier of read.keys()) if (earlier < day - 1) read.delete(earlier);
    const usesIn: UsesIn = (hourMs, id) =>
      flatten([day - 1, day, day + 1].map((near) => read.get(near)?.().usesIn(hourMs, id) ?? []));
    const bills = groupBy(held.get(day) ?? [], (hour) => `${adminKey(hour)} ${hour.edition}`).values();
    const charged = flatten(
      Array.from(bills, (hours) => sumCharges(day, hours[0], chargeHours(hours, usesIn, pricing))),
    );
    if (finishLast) yield finishLast();
    if (day < range.fromDay) continue;
    // Before the first job, the timeline's hours were not watched.
    const rows = charged.filter(({ unassigned }) => !unassigned || day >= (usage.firstDay ?? day));
    const used = read.get(day)?.().rows ?? [];
    finishLast = () =>
      rows.concat(used.map((row) => rowOfUse(day, row, ratesAt(pricing, withEdition(usage, row.key)))));
  }
  if (finishLast) yield finishLast();
}

export const readCostRows = (usage: UsageHistory, range: DayRange, settings: CostSettings): CostRow[] =>
  flatten([...priceEachDay(usage, range, settings)]);

/** Adds a row to the one that has the same key. The sum has the day and the name of the later. */
export function addCostRow(sums: Map<string, CostRow>, row: CostRow): void {
  const id = `${row.unassigned} ${idOfKey(row.key)}`;
  const sum = sums.get(id);
  sums.set(
    id,
    sum
      ? {
          ...row,
          totals: sumTotals([sum.totals, row.totals]),
          cost: addCosts(sum.cost, row.cost),
          baselineUsd: sum.baselineUsd + row.baselineUsd,
          heldUsd: sum.heldUsd + row.heldUsd,
        }
      : row,
  );
}

export const ALL_DAYS: DayRange = { fromDay: -Infinity, toDay: Infinity };

/** What a `match` of the configuration sees of a row. */
export const matchableOf = ({ key }: CostRow, catalog: Catalog): Matchable => ({
  ...key,
  id: key.fingerprint && findWorkloadId(catalog, key.fingerprint),
  labels: labelsIn(key.labels),
});
