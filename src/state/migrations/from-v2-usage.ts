// Builds the history of usage from format 2, which had separate daily totals by statement and by account.
import type { Calendar } from "../../base/calendar.js";
import { groupBy } from "../../base/collections.js";
import { HOUR, floorTo } from "../../base/units.js";
import { markWithoutIds } from "../../usage/history/counted-jobs.js";
import { PARTS, changePart, emptyUsage } from "../../usage/history/history.js";
import { TableBuilder, type UsageKey, type UsageTable, rowsOf } from "../../usage/history/table.js";
import { type Counted, tabulateUsage, usageKeyOf } from "../../usage/history/tabulate.js";
import type { Origin } from "../../workloads/accounts.js";
import { type DailyTotals, addToDay, readDays } from "../../workloads/history/daily-totals.js";
import { type Totals, addTotals, isMostlyOnDemand, negateTotals, noTotals } from "../../workloads/history/totals.js";
import { UNKNOWN_LABELS, labelSetOf, labelsIn } from "../../workloads/label-set.js";
import { scopeKey } from "../../workloads/scope.js";
import { decodeDays, encodeDays } from "../format/statement-codec.js";
import type { StoredAccount, StoredDays, StoredRecord } from "../format/stored.js";
import { encodeUsage, encodeUsagePart } from "../format/usage-codec.js";
import type { OneOffsV2, StatementV2 } from "./v2.js";

const AMOUNTS = [
  "jobs",
  "slotMs",
  "onDemandSlotMs",
  "freeSlotMs",
  "onDemandBytes",
  "modelBytes",
  "unpricedJobs",
] as const;

interface Rest {
  readonly key: UsageKey;
  readonly totals: Totals;
}

const isEmpty = (totals: Totals) => AMOUNTS.every((amount) => totals[amount] <= 0);

/** Moves as much of a statement's day to an account as both have left. */
function takeCommon(statement: Totals, account: Totals): Totals {
  const onReservations = (totals: Totals) => totals.slotMs - totals.onDemandSlotMs - totals.freeSlotMs;
  const taken = noTotals();
  for (const amount of AMOUNTS) taken[amount] = Math.max(0, Math.min(statement[amount], account[amount]));
  taken.slotMs =
    taken.onDemandSlotMs + taken.freeSlotMs + Math.max(0, Math.min(onReservations(statement), onReservations(account)));
  if (isEmpty(taken)) return taken;
  // These are only counts for the digest's coverage, so they stay with the statement's first part.
  [taken.notJudged, taken.withoutPlan] = [{ ...statement.notJudged }, statement.withoutPlan];
  addTotals(statement, negateTotals(taken));
  addTotals(account, negateTotals({ ...taken, notJudged: {}, withoutPlan: 0 }));
  return taken;
}

/** The sums by statement and by account both stay as they were. A statement goes to its latest principal first. */
function joinDay(statements: readonly Rest[], accounts: readonly Rest[]): TableBuilder {
  const builder = new TableBuilder();
  const add = (key: UsageKey, totals: Totals) =>
    !isEmpty(totals) && builder.addRow({ key, totals, slots: 0, hours: 0 });
  const byPrincipal = groupBy(accounts, ({ key }) => key.principal);
  const fit = ({ totals }: Rest, { key }: Rest) => Number(isMostlyOnDemand(totals) === (key.reservation === null));
  for (const candidatesFor of [({ key }: Rest) => byPrincipal.get(key.principal) ?? [], () => accounts]) {
    for (const statement of statements.filter(({ totals }) => !isEmpty(totals))) {
      for (const account of candidatesFor(statement).toSorted((a, b) => fit(statement, b) - fit(statement, a))) {
        const { principal, reservation } = account.key;
        add({ ...statement.key, principal, reservation }, takeCommon(statement.totals, account.totals));
      }
    }
  }
  // The accounts reach two weeks further back.
  for (const { key, totals } of [...statements, ...accounts]) add(key, totals);
  return builder;
}

export function createUsageMigration(calendar: Calendar) {
  const days = new Map<string, { scope: Origin; day: number; statements: Rest[]; accounts: Rest[] }>();
  const hours: Counted[] = [];
  const lastMs = new Map<string, number>();

  function addDays(kind: "statements" | "accounts", key: UsageKey, stored: StoredDays): void {
    for (const { day, totals } of readDays(decodeDays(stored))) {
      const place = `${scopeKey(key)} ${day}`;
      const own = days.get(place) ?? { scope: key, day, statements: [], accounts: [] };
      days.set(place, own);
      own[kind].push({ key, totals });
    }
  }

  return {
    addAccount: ({ days, ...origin }: StoredAccount) =>
      addDays("accounts", { ...origin, labels: UNKNOWN_LABELS }, days),

    addOneOffs({ days, project, region, principal, name, labels }: OneOffsV2): void {
      const known = { ...labelsIn(UNKNOWN_LABELS), ...labels };
      addDays("statements", { project, region, principal, name, labels: labelSetOf(known, []) }, days);
    },

    addStatement(statement: StatementV2): void {
      const { identity, unaudited } = statement;
      const labels = unaudited ? UNKNOWN_LABELS : labelSetOf(identity.labels, []);
      addDays("statements", usageKeyOf(statement, { principal: identity.principal, labels }), statement.days);
      lastMs.set(scopeKey(identity), Math.max(lastMs.get(scopeKey(identity)) ?? 0, statement.lastMs));
      for (const { hourMs, firstEndMs: startMs, lastEndMs: endMs, shares } of statement.hours) {
        const rest = { labels, day: calendar.dayOf(hourMs), startMs, endMs, slots: 0 };
        hours.push({ identity, unaudited, hourMs, shares: shares.map((share) => ({ ...share, ...rest })) });
      }
    },

    /** `read` has the span of history of each project and region. */
    *finish(read: ReadonlyMap<string, { sinceMs: number; untilMs: number }>): Iterable<StoredRecord> {
      const usage = emptyUsage();
      function addTable(name: string, table: UsageTable): void {
        changePart(usage, name, ({ tables }) => ({ tables: [...tables, table] }));
        usage.firstDay = Math.min(usage.firstDay ?? table.day, table.day);
      }
      for (const { scope, day, statements, accounts } of days.values())
        addTable(PARTS.days(scopeKey(scope), day), joinDay(statements, accounts).build({ day }));
      for (const [scope, own] of groupBy(hours, ({ identity }) => scopeKey(identity))) {
        for (const table of tabulateUsage(own, calendar, (hourMs) => hourMs)) {
          addTable(PARTS.hours(scope, table.fromMs ?? 0), table);
          for (const {
            key: { project, region, principal, reservation },
            totals,
          } of rowsOf(table)) {
            const added: DailyTotals = [];
            addToDay(added, table.day, totals);
            yield ["account", { project, region, principal, reservation, days: encodeDays(added) }];
          }
        }
      }
      for (const [scope, { sinceMs, untilMs }] of read) {
        const [project, region] = scope.split("/").map((name) => name || undefined);
        usage.scopes.set(scope, {
          project,
          region,
          sinceMs: Math.min(sinceMs, untilMs),
          lastHourMs: floorTo(lastMs.get(scope) ?? 0, HOUR),
          closedUntilMs: floorTo(untilMs, HOUR) - HOUR,
        });
        usage.untilMs = Math.max(usage.untilMs, untilMs);
        const toMs = lastMs.get(scope) ?? untilMs;
        if (sinceMs <= toMs) markWithoutIds(usage, { project, region }, { fromMs: sinceMs, toMs: toMs + 1 });
      }
      yield ["usage", encodeUsage(usage)];
      for (const [name, part] of usage.parts) if (part) yield ["usage-part", name, encodeUsagePart(part)];
    },
  };
}
