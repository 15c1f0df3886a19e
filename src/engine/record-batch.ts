// Stores a batch: its cost in the history of usage and the accounts, and its hours under their statements.
import type { Calendar } from "../base/calendar.js";
import { append } from "../base/collections.js";
import { HOUR, floorTo } from "../base/units.js";
import { recordTableUses } from "../tables/uses.js";
import { recordUsage, scopesOfBatch } from "../usage/history/record.js";
import { type UsageTable, rowsOf } from "../usage/history/table.js";
import { addToAccount } from "../workloads/accounts.js";
import { SHORT_RETENTION_MS, addToOneOffs, recordHour } from "../workloads/catalog.js";
import { addToDay } from "../workloads/history/daily-totals.js";
import { REPLACEABLE_MS, type RecentHour, addProfiles, closeHours } from "../workloads/history/history.js";
import { type Totals, negateTotals } from "../workloads/history/totals.js";
import type { HourSummary } from "../workloads/hour-summary.js";
import { scopeKey } from "../workloads/scope.js";
import type { Statement } from "../workloads/workload.js";
import { type Batch, type Covers, readIn } from "./batch.js";
import { type Settings, calendarOf } from "./settings.js";
import { type EngineState, NO_JOB_YET } from "./state.js";

function addToAccounts({ accounts }: EngineState, tables: readonly UsageTable[], change = (totals: Totals) => totals) {
  for (const table of tables)
    for (const { key, totals } of rowsOf(table)) addToAccount(accounts, key, table.day, change(totals));
}

/** Takes out of the statements what an earlier reading of the batch's time put there, whatever identities it found. */
function takeBack(state: EngineState, batch: Batch, tables: readonly UsageTable[], calendar: Calendar): void {
  const [{ scope, replaces }, isRead] = [batch, readIn(batch)];
  if (!scope || !replaces) return;
  for (const table of tables) {
    const hourMs = floorTo(table.fromMs ?? 0, HOUR);
    for (const { key, totals } of rowsOf(table)) {
      const history = state.statements.get(key.fingerprint ?? "")?.history;
      const taken = { day: calendar.dayOf(hourMs), totals: negateTotals(totals) };
      if (history && hourMs < history.closedUntilMs) addToDay(history.days, taken.day, taken.totals);
      else if (!history && key.fingerprint) addToOneOffs(state, key, [taken]);
    }
  }
  const stays = ({ firstEndMs }: RecentHour) => firstEndMs < replaces.fromMs || firstEndMs >= replaces.toMs;
  for (const { identity, history } of state.statements.values()) {
    if (isRead(identity) && !history.hours.every(stays)) history.hours = history.hours.filter(stays);
  }
}

/** Returns the hours that each statement gained. */
export function recordBatch(
  state: EngineState,
  batch: Batch,
  covers: Covers,
  settings: Settings,
): Map<Statement, HourSummary[]> {
  const calendar = calendarOf(settings);
  const { added, replaced } = recordUsage(state.usage, batch, covers, settings);
  addToAccounts(state, added);
  addToAccounts(state, replaced, negateTotals);
  takeBack(state, batch, replaced, calendar);

  const starts = new Map(scopesOfBatch(batch).map((scope) => [scopeKey(scope), NO_JOB_YET]));
  const stored = new Map<string, [HourSummary, ...HourSummary[]]>();
  for (const summary of batch.summaries) {
    const scope = scopeKey(summary.identity);
    starts.set(scope, Math.min(starts.get(scope) ?? Infinity, summary.hourMs));
    // A job that comes later than this is counted, and is too old to be news.
    if (summary.hourMs < (state.read.get(scope)?.untilMs ?? 0) - SHORT_RETENTION_MS) continue;
    recordHour(state, summary, calendar);
    append(stored, summary.identity.fingerprint, summary);
  }
  for (const [scope, sinceMs] of starts) {
    const old = state.read.get(scope) ?? { sinceMs, untilMs: 0 };
    state.read.set(scope, { sinceMs: Math.min(old.sinceMs, sinceMs), untilMs: Math.max(old.untilMs, batch.untilMs) });
  }

  const hours = new Map<Statement, HourSummary[]>();
  for (const [fingerprint, summaries] of stored) {
    const statement = state.statements.get(fingerprint);
    if (!statement) continue;
    hours.set(statement, summaries);
    recordTableUses(state, statement, summaries);
    if (statement.unaudited) continue;
    closeHours(statement.history, batch.untilMs - REPLACEABLE_MS, calendar);
    // Reading a plan is slow, and most unscheduled queries never run again, so the plan of their first run is skipped.
    addProfiles(statement.history, summaries, statement.identity.scheduled ? undefined : statement.firstMs);
  }
  return hours;
}
