// Answers `slotwatch savings` from the stored state, or from a history of jobs.
import { messageOf } from "../base/errors.js";
import { shortHash } from "../base/hash.js";
import { watchedScopes } from "../engine/batch.js";
import { calendarOf } from "../engine/settings.js";
import { daysOfBill } from "../savings/bill.js";
import { type SavingsResult, findSavings } from "../savings/index.js";
import { isLogBehind, updateSavingsLog } from "../savings/log.js";
import type { SavingsSettings } from "../savings/view.js";
import { FILES_FEED, type Source } from "../sources/source.js";
import type { State } from "../state/contents.js";
import { readDailySavings } from "../state/daily-savings.js";
import type { Store } from "../state/index.js";
import type { SelectDays } from "../usage/history/select-days.js";
import { replay } from "./replay.js";
import { loadExistingState } from "./stored-state.js";

/** The sources that are failing, or whose first read goes on. */
function listUnreadSources(feeds: State["feeds"], settings: SavingsSettings): string[] {
  const watched = watchedScopes(settings).add(FILES_FEED);
  return [...feeds].flatMap(([key, { failing, caughtUp }]) => (failing || (!caughtUp && watched.has(key)) ? key : []));
}

/** Loading a state takes about a second for each this many statements. */
const LARGE_STATEMENTS = 5000;
const DAILY_NOTE = "The state is large, so this is what the first cycle of its last day found.";

const hashOf = ({ timeZone, pricing, deadlines, savings }: SavingsSettings) =>
  shortHash(JSON.stringify([timeZone, pricing, deadlines, savings]));

/** For a cycle. It returns a warning if it fails, since that must not hold up the alerts. */
export async function logSavings(
  { savingsLog, engine, feeds }: State,
  settings: SavingsSettings,
  selectDays: SelectDays,
): Promise<string[]> {
  try {
    const [isBehind, hasGaps] = [
      isLogBehind(savingsLog, engine, settings),
      listUnreadSources(feeds, settings).length > 0,
    ];
    if (isBehind) delete savingsLog.daily;
    if (!isBehind || hasGaps) return [];
    const usage = await selectDays([daysOfBill(engine, calendarOf(settings), 3)]);
    const result = updateSavingsLog(savingsLog, { ...engine, usage }, settings);
    if (engine.statements.size > LARGE_STATEMENTS)
      savingsLog.daily = { settings: hashOf(settings), json: JSON.stringify(result) };
    return [];
  } catch (error) {
    return [`The savings could not be brought up to date: ${messageOf(error)}`];
  }
}

export async function savingsOfState(settings: SavingsSettings, store: Store): Promise<SavingsResult> {
  const daily = await readDailySavings(store);
  if (daily?.settings === hashOf(settings)) {
    const result = JSON.parse(daily.json) as SavingsResult;
    return { ...result, notes: [...result.notes, DAILY_NOTE] };
  }
  const calendar = calendarOf(settings);
  const { engine, feeds } = await loadExistingState(store, {
    settings,
    days: (state) => daysOfBill(state, calendar, 1),
  });
  return findSavings(engine, settings, listUnreadSources(feeds, settings));
}

/** It runs the rules too, for the problems in plans. */
export async function savingsOfJobs(settings: SavingsSettings, source: Source, nowMs: number): Promise<SavingsResult> {
  const { state } = await replay({ ...source, neighbours: () => Promise.resolve(undefined) }, settings, nowMs);
  return findSavings(state, settings);
}
