// Works out where the cost went from the daily totals of the stored state, with no query.
import { type Calendar, formatDay, formatTime, startOfDay } from "../../base/calendar.js";
import { InputError } from "../../base/errors.js";
import { DAY, WEEK, isoTime } from "../../base/units.js";
import type { Config } from "../../config/schema.js";
import { calendarOf } from "../../engine/settings.js";
import { readSinceMs, readUntilMs } from "../../engine/state.js";
import type { Store } from "../../state/index.js";
import { partsIn, rangeBefore, rowsOfCatalog } from "../../usage/daily-rows.js";
import type { DayRange } from "../../usage/days.js";
import { type TopResult, type TopView, labelOf, rankRows } from "../../usage/top.js";
import { DAYS_KEPT } from "../../workloads/history/daily-totals.js";
import { loadExistingState } from "../stored-state.js";

export interface PeriodRequest {
  readonly sinceMs?: number;
  /** The same, counted back from the end. */
  readonly lookBackMs?: number;
  /** By default, as far as the state has read. */
  readonly untilMs?: number;
}

/** A comparison leaves out the day that is under way, which would make everything look cheaper than before. */
function chooseDays(request: PeriodRequest, compare: boolean, readMs: number, calendar: Calendar): DayRange {
  const endMs = Math.min(request.untilMs ?? readMs, readMs);
  const lengthMs = request.sinceMs === undefined ? request.lookBackMs : endMs - request.sinceMs;
  if (compare) {
    const toDay = calendar.dayOf(endMs);
    return { fromDay: toDay - Math.ceil((lengthMs ?? WEEK) / DAY), toDay };
  }
  return {
    fromDay: lengthMs === undefined ? -Infinity : calendar.dayOf(Math.max(0, endMs - lengthMs)),
    toDay: calendar.dayOf(endMs < readMs ? endMs - 1 : endMs) + 1,
  };
}

const describeAttribution = (trait: string) =>
  `The state gives all of a workload's cost to the ${trait} of its latest run. To count each job under its own, read BigQuery or files.`;

export async function topOfState(
  config: Config,
  store: Store,
  request: PeriodRequest,
  view: TopView,
): Promise<TopResult> {
  const { engine, failingSources } = await loadExistingState(store);
  const calendar = calendarOf(config);
  const [firstMs, readMs] = [readSinceMs(engine), readUntilMs(engine)];
  if (firstMs === undefined || readMs === undefined)
    throw new InputError(`The state in ${store.location} holds no job yet.`);
  const oldestKeptDay = calendar.dayOf(readMs) - DAYS_KEPT;
  const firstDay = Math.max(oldestKeptDay, calendar.dayOf(firstMs));
  const asked = chooseDays(request, view.compare, readMs, calendar);
  const range = view.compare ? asked : { ...asked, fromDay: Math.max(asked.fromDay, firstDay) };
  const before = view.compare ? rangeBefore(range) : undefined;
  const held = `The state holds ${formatDay(firstDay)} to ${formatTime(readMs, calendar)}`;
  if (range.fromDay >= range.toDay || (before && before.fromDay < oldestKeptDay)) {
    const limit = before ? `, so it can compare periods of up to ${DAYS_KEPT / 2} days` : "";
    throw new InputError(`${held}. It keeps ${DAYS_KEPT} days${limit}. For any other period, read BigQuery or files.`);
  }

  const parts = partsIn(rowsOfCatalog(engine, view.by, calendar, config.pricing), range, before);
  const periodOf = ({ fromDay, toDay }: DayRange) => ({
    from: isoTime(startOfDay(fromDay, calendar)),
    to: isoTime(Math.min(startOfDay(toDay, calendar), readMs)),
  });
  const wantedDay = (before ?? asked).fromDay;
  const cutShort = before
    ? "so the earlier period is incomplete and rises look too large"
    : "which is less than was asked for";
  const warnings = [
    ...(Number.isFinite(wantedDay) && wantedDay < firstDay ? [`${held}, ${cutShort}.`] : []),
    ...(view.by === "tool" || labelOf(view.by) ? [describeAttribution(view.by === "tool" ? "tool" : "label")] : []),
    ...failingSources.map(
      ({ source, sinceMs }) =>
        `The totals lack ${source} since about ${formatTime(sinceMs, calendar)}, when cycles began to fail on it.`,
    ),
  ];
  return {
    schemaVersion: 1,
    by: view.by,
    source: "state",
    period: periodOf(range),
    ...(before && { periodBefore: periodOf(before) }),
    ...rankRows(parts, view),
    warnings,
  };
}
