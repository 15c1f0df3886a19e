// Queues the cost of finished days for the destinations that serve dashboards.
import { type Calendar, isoDay, startOfDay } from "../../base/calendar.js";
import type { Config } from "../../config/schema.js";
import { listDestinations } from "../../destinations/destination.js";
import { calendarOf } from "../../engine/settings.js";
import { type DayContent, type PublishedDays, listDueDays, queueDays, toDailyRows } from "../../notify/daily-cost.js";
import type { Source } from "../../sources/source.js";
import type { State } from "../../state/contents.js";
import { readCostRows } from "../../usage/cost-rows.js";
import type { DayRange } from "../../usage/days.js";
import type { UsageHistory } from "../../usage/history/history.js";
import type { SelectDays } from "../../usage/history/select-days.js";
import { hashPrices } from "../../usage/prices.js";

interface FeedProgress {
  readonly key: string;
  readonly untilMs: number;
  readonly isFailing: boolean;
}

/** The first day of the history is not whole. A feed that fails must not hold back the cost of all the others. */
function findFinishedDays(firstDay: number, feeds: readonly FeedProgress[], calendar: Calendar): DayRange {
  const working = feeds.filter(({ isFailing }) => !isFailing);
  const untilMs = Math.min(...(working.length > 0 ? working : feeds).map((feed) => feed.untilMs));
  return { fromDay: firstDay + 1, toDay: calendar.dayOf(untilMs) };
}

const rangeOf = (day: number): DayRange => ({ fromDay: day, toDay: day + 1 });

export async function queueCosts(
  state: State,
  config: Config,
  source: Source,
  selectDays: SelectDays,
  clockMs: number,
): Promise<void> {
  const { costLog, outbox } = state;
  const { usage } = state.engine;
  const names = listDestinations(config).flatMap(({ name, type }) => (type.audience === "dashboards" ? name : []));
  for (const name of costLog.keys()) if (!names.includes(name)) costLog.delete(name);
  if (usage.firstDay === undefined || source.feeds.length === 0) return;
  const calendar = calendarOf(config);
  const feeds = source.feeds.map(({ key }) => {
    const { cursor, failing } = state.feeds.get(key) ?? {};
    return { key, untilMs: cursor?.watermarkMs ?? 0, isFailing: failing !== undefined };
  });
  const finished = findFinishedDays(usage.firstDay, feeds, calendar);

  function* price(days: readonly number[], selected: UsageHistory): Iterable<[number, DayContent]> {
    for (const day of days) {
      const missingSources = feeds.flatMap(({ key, untilMs }) => (untilMs < startOfDay(day + 1, calendar) ? key : []));
      const rows = toDailyRows(readCostRows(selected, rangeOf(day), config));
      yield [day, { day: isoDay(day), timeZone: config.timeZone, missingSources, rows }];
    }
  }

  const prices = hashPrices(config.pricing);
  for (const name of names) {
    const published: PublishedDays = new Map([...(costLog.get(name) ?? [])].filter(([day]) => day >= finished.fromDay));
    costLog.set(name, published);
    const due = listDueDays(published, finished, clockMs, prices);
    queueDays(outbox, name, published, price(due, await selectDays(due.map(rangeOf))), clockMs, prices);
  }
}
