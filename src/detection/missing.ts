// The detector of missing events: learns from earlier weeks when the next event is due, and says when it has not come.
import { type Calendar, weekdayOf } from "../base/calendar.js";
import { largest } from "../base/statistics.js";
import { DAY, HOUR, WEEK } from "../base/units.js";

/** A stretch between two hours that had an event. Hours are counted from 1970. */
interface Gap {
  readonly from: number;
  readonly length: number;
}

export interface Due {
  /** The start of the hour in which the next event is due. */
  readonly hourMs: number;
  /** How much the gaps vary for no reason. */
  readonly jitterMs: number;
}

const WEEK_HOURS = WEEK / HOUR;
const WEEKS_COMPARED = 4;
/** A run that ends earlier than usual by up to this many hours has not stopped. */
const TAIL_HOURS = 6;

/** The hour by which the next event came, going by what followed the same hour `shift` hours earlier. */
function dueHourBy(gaps: readonly Gap[], lastHour: number, shift: number): number {
  const then = lastHour - shift;
  const near = gaps.filter(({ from, length }) => from + length > then && from <= then + TAIL_HOURS);
  const longest = largest(near, ({ length }) => length) ?? { from: then, length: 0 };
  return Math.max(lastHour + longest.length, longest.from + longest.length + shift);
}

/** The lengths of the gaps that do not come again after a day, after a week or straight away. The longest is first. */
function findIrregularGaps(gaps: readonly Gap[]): number[] {
  const lengths = new Map(gaps.map(({ from, length }) => [from, length]));
  const isLike = (from: number, length: number) => Math.abs((lengths.get(from) ?? NaN) - length) <= 1;
  const comesAgain = ({ from, length }: Gap, period: number) => {
    for (let shift = period - 1; shift <= period + 1; shift++)
      if (isLike(from - shift, length) || isLike(from + shift, length)) return true;
    return false;
  };
  const repeats = (gap: Gap) => comesAgain(gap, 24) || comesAgain(gap, WEEK_HOURS) || comesAgain(gap, gap.length);
  return gaps
    .filter((gap) => gap.length > 1 && !repeats(gap))
    .map(({ length }) => length)
    .sort((a, b) => b - a);
}

/**
 * `timesMs` are the events so far. The same hour of earlier weeks is the reference, which covers nights and weekends.
 * Undefined until they span a week, and for work that someone starts now and then.
 */
export function findDue(timesMs: readonly number[]): Due | undefined {
  const hours = [...new Set(timesMs.map((ms) => Math.floor(ms / HOUR)))].sort((a, b) => a - b);
  const [first = 0, last = 0] = [hours[0], hours.at(-1)];
  const weeks = Math.min(WEEKS_COMPARED, Math.floor((last - first) / WEEK_HOURS));
  if (weeks === 0) return undefined;
  const gaps = hours.slice(1).map((hour, i) => ({ from: hours[i] ?? 0, length: hour - (hours[i] ?? 0) }));
  // One week of four, and a gap for each week, may have been holidays or outages. That cannot be so for most of the time.
  const irregular = findIrregularGaps(gaps);
  const [[longest = 0, second = 0], jitterHours] = [irregular, irregular[Math.max(2, weeks)] ?? 0];
  if (longest + second > (last - first) / 2) return undefined;
  const [count, shift] = weeks > 1 ? [weeks, WEEK_HOURS] : [7, 24];
  const due = Array.from({ length: count }, (_, i) => dueHourBy(gaps, last, (i + 1) * shift)).sort((a, b) => b - a);
  return { hourMs: (due[weeks === WEEKS_COMPARED ? 1 : 0] ?? Infinity) * HOUR, jitterMs: jitterHours * HOUR };
}

/** The event that was due after `timesMs`, once it is later than the grace and the usual jitter allow. */
export function findMissing(timesMs: readonly number[], nowMs: number, graceMs: number): Due | undefined {
  const due = findDue(timesMs);
  return due && nowMs >= due.hourMs + Math.max(graceMs, 2 * due.jitterMs) ? due : undefined;
}

const MIN_WORKING_DAYS = 4;

export const HOLIDAY_NOTE = "It rests on some days of each week, so this may be a holiday.";

/**
 * Job history shows no holidays. Work that rests on some days of each week may rest on those too, so one whole missed
 * day is not yet an outage. `timesMs` are its events, and `lateMs` is the time past the grace.
 */
export function mayBeHoliday(timesMs: readonly number[], dueMs: number, lateMs: number, calendar: Calendar): boolean {
  const days = [...new Set(timesMs.flatMap((ms) => (ms < dueMs - HOUR ? calendar.dayOf(ms) : [])))];
  const counts = Array.from({ length: 7 }, (_, weekday) => days.filter((day) => weekdayOf(day) === weekday).length);
  // One run by hand does not make Sunday a working day.
  const isWorking = (day: number) => (counts[weekdayOf(day)] ?? 0) >= Math.max(...counts) / 2;
  const dueDay = calendar.dayOf(dueMs - 1);
  const ahead = [1, 2, 3, 4, 5, 6, 7].filter((count) => isWorking(dueDay + count));
  const rests = ahead.length >= MIN_WORKING_DAYS && ahead.length < 7;
  return rests && !days.includes(dueDay) && lateMs < (ahead[0] ?? 0) * DAY;
}
