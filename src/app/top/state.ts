// Works out where the cost went from the daily totals of the stored state, with no query.
import { type Calendar, formatTime, isoDay, startOfDay } from "../../base/calendar.js";
import { InputError } from "../../base/errors.js";
import { DAY, WEEK, isoTime } from "../../base/units.js";
import type { Config } from "../../config/schema.js";
import { calendarOf } from "../../engine/settings.js";
import type { EngineState } from "../../engine/state.js";
import type { Store } from "../../state/index.js";
import { readCostRows } from "../../usage/cost-rows.js";
import { type DayRange, monthOf } from "../../usage/days.js";
import { daysOfMonthCost, partsOfMonth, periodOfMonth, readMonth } from "../../usage/month.js";
import { nameCosts, partsIn, rangeBefore } from "../../usage/top-keys.js";
import { type TopResult, type TopView, rankRows } from "../../usage/top.js";
import { loadExistingState } from "../stored-state.js";

export interface PeriodRequest {
  readonly sinceMs?: number;
  /** The same, counted back from the end. */
  readonly lookBackMs?: number;
  /** By default, as far as the state has read. */
  readonly untilMs?: number;
}

/** As with BigQuery, by default. */
const USUAL_MS = 30 * DAY;

const endOfPeriod = ({ untilMs = Infinity }: PeriodRequest, { usage }: EngineState) => Math.min(untilMs, usage.untilMs);

/** A comparison leaves out the day that is under way, which would make everything look cheaper than before. */
function chooseDays(request: PeriodRequest, view: TopView, state: EngineState, calendar: Calendar): DayRange {
  const endMs = endOfPeriod(request, state);
  if (view.month !== undefined) return monthOf(view.month);
  const lengthMs = request.sinceMs === undefined ? request.lookBackMs : endMs - request.sinceMs;
  if (view.compare) {
    const toDay = calendar.dayOf(endMs);
    return { fromDay: toDay - Math.ceil((lengthMs ?? WEEK) / DAY), toDay };
  }
  return {
    fromDay: calendar.dayOf(Math.max(0, endMs - (lengthMs ?? USUAL_MS))),
    // The cycles may have run in a time zone that is ahead of this one.
    toDay: calendar.dayOf(endMs < state.usage.untilMs ? endMs - 1 : endMs + DAY) + 1,
  };
}

export async function topOfState(
  config: Config,
  store: Store,
  request: PeriodRequest,
  view: TopView,
): Promise<TopResult> {
  const calendar = calendarOf(config);
  const { by, compare, month } = view;
  function days(state: EngineState): DayRange {
    if (month !== undefined) return daysOfMonthCost(month, endOfPeriod(request, state), calendar);
    const range = chooseDays(request, view, state, calendar);
    return compare ? { ...range, fromDay: rangeBefore(range).fromDay } : range;
  }
  const { engine, failingSources } = await loadExistingState(store, { settings: config, days });
  const { firstDay, untilMs: readMs } = engine.usage;
  if (firstDay === undefined) throw new InputError(`The state in ${store.location} holds no job yet.`);
  const asked = chooseDays(request, view, engine, calendar);
  const range = compare ? asked : { ...asked, fromDay: Math.max(asked.fromDay, firstDay) };
  const before = compare ? rangeBefore(range) : undefined;
  const held = `The state holds ${isoDay(firstDay)} to ${formatTime(readMs, calendar)}`;
  if (range.fromDay >= range.toDay || range.toDay <= firstDay)
    throw new InputError(`${held}. For any other period, read BigQuery or files.`);

  const endMs = endOfPeriod(request, engine);
  const periodOf = ({ fromDay, toDay }: DayRange) => ({
    from: isoTime(startOfDay(fromDay, calendar)),
    to: isoTime(Math.min(startOfDay(toDay, calendar), readMs)),
  });
  const period = month === undefined ? periodOf(range) : periodOfMonth(month, endMs, calendar);
  const ofMonth = month === undefined ? undefined : readMonth(engine.usage, month, endMs, config);
  const costs = nameCosts(ofMonth?.rows ?? readCostRows(engine.usage, days(engine), config), by, engine, true);
  const wasAsked = compare || (month ?? request.sinceMs ?? request.lookBackMs) !== undefined;
  const cutShort = before
    ? "so the earlier period is incomplete and rises look too large"
    : "which is less than was asked for";
  const warnings = [
    ...(wasAsked && (before ?? asked).fromDay < firstDay ? [`${held}, ${cutShort}.`] : []),
    ...failingSources.map(
      ({ source, sinceMs }) =>
        `The totals lack ${source} since about ${formatTime(sinceMs, calendar)}, when cycles began to fail on it.`,
    ),
  ];
  return {
    schemaVersion: 1,
    by,
    source: "state",
    period,
    ...(before && { periodBefore: periodOf(before) }),
    ...rankRows(ofMonth ? partsOfMonth(ofMonth, costs) : partsIn(costs, range, before), view),
    warnings,
  };
}
