// Follows a rise in a daily figure from its first day to its recovery, against the baseline that it had at the start.
import { formatDay, weekdayOf } from "../../base/calendar.js";
import { mean, sum } from "../../base/statistics.js";
import type { Resolution } from "../../findings/finding.js";
import { acceptanceOf, resolutionOf } from "../../findings/resolution.js";
import type { Suppression } from "../../findings/suppression.js";
import {
  type Assessment,
  type Present,
  type Previous,
  type ProblemReport,
  type TrackerContext,
  UNKNOWN,
} from "../tracker.js";
import { type SpendDays, daysBetween } from "./days.js";
import { NO_SPEND, type Spend, extraSpend, meanSpend, resolveSpend, scaleSpend, spendFrom } from "./spend.js";

export interface DailyRise {
  readonly onsetDay: number;
  /** A day before the rise. */
  readonly usual: Spend;
  /** A day is still high at or above this value. */
  readonly limit: number;
  /** Weekends have always been low, so they do not show a recovery. */
  readonly quietWeekends: boolean;
}

export interface RiseView extends DailyRise {
  /** A day at the new level. */
  readonly current: Spend;
  /** The rise has gone on into a second day, or is going on at a steady rate. */
  readonly recurring: boolean;
  /** `current` is today's rate, carried to the end of the day. */
  readonly projected: boolean;
  /** In a week if it is recurring, and otherwise so far. */
  readonly extra: Spend;
  readonly lastHighDay: number;
  /** The highest of its last seven days. Today may have only just begun, so this is the day to take apart. */
  readonly peakDay: number;
}

export interface RiseTracker {
  readonly days: SpendDays;
  valueOf(spend: Spend): number;
  /** `counts` says which days may be part of a baseline. A rise cannot begin before `fromDay`. */
  find(counts: (day: number) => boolean, fromDay: number): DailyRise | undefined;
  /** What today will come to, if that is plain. */
  projectToday?(rise: DailyRise): Spend | undefined;
  report(view: RiseView): ProblemReport;
  /** False keeps a new rise quiet, and a suppression keeps it quiet with a reason. */
  check(view: RiseView): boolean | Omit<Suppression, "title">;
  /** The id of another finding that has come to account for a rise which is open. */
  findExplainer?(view: RiseView): string | undefined;
  /** After this many days, the level is taken for the new normal. */
  readonly maxDays?: number;
}

const isWeekend = (day: number) => weekdayOf(day) >= 5;

export function hasQuietWeekends(days: readonly number[], valueOn: (day: number) => number): boolean {
  const meanOf = (weekend: boolean) => mean(days.filter((day) => isWeekend(day) === weekend).map(valueOn));
  return !(meanOf(true) > meanOf(false) / 2);
}

const RECOVERY_DAYS = 2;
/** A shorter rise stays in later baselines, so that one which comes every week is learned. */
const MIN_EXCLUDED_DAYS = 3;

const toNumbers = ({ usual, quietWeekends, ...rest }: DailyRise) => ({
  ...usual,
  ...rest,
  quietWeekends: Number(quietWeekends),
});

function fromNumbers(numbers: Readonly<Record<string, number>>): DailyRise {
  const { onsetDay = 0, limit = 0, quietWeekends } = numbers;
  return { onsetDay, limit, quietWeekends: quietWeekends === 1, usual: spendFrom((figure) => numbers[figure] ?? 0) };
}

function viewRise(tracker: RiseTracker, rise: DailyRise): RiseView {
  const { days } = tracker;
  const { onsetDay, usual, limit } = rise;
  const lastHighDay =
    daysBetween(onsetDay, days.today + 1).findLast((day) => tracker.valueOf(days.on(day)) >= limit) ?? onsetDay;
  // The first day is left out where it can be, since the rise may have begun late in it.
  const toDay = Math.min(lastHighDay, days.lastWholeDay) + 1;
  const whole = days.between(Math.max(onsetDay + 1, toDay - 7), toDay);
  const projected = whole.length === 0 ? tracker.projectToday?.(rise) : undefined;
  const seen = [...days.between(onsetDay, lastHighDay + 1), projected ?? NO_SPEND];
  const current =
    whole.length > 0 ? meanSpend(whole) : seen.reduce((a, b) => (tracker.valueOf(b) > tracker.valueOf(a) ? b : a));
  const recurring = lastHighDay > onsetDay || projected !== undefined;
  const peakDay = daysBetween(Math.max(onsetDay, lastHighDay - 6), lastHighDay + 1).reduce((a, b) =>
    tracker.valueOf(days.on(b)) >= tracker.valueOf(days.on(a)) ? b : a,
  );
  return {
    ...rise,
    current,
    recurring,
    projected: current === projected,
    lastHighDay,
    peakDay,
    extra: scaleSpend(extraSpend(current, usual), recurring ? 7 : 1),
  };
}

const present = (tracker: RiseTracker, view: RiseView, rise: DailyRise): Present => ({
  kind: "present",
  report: tracker.report(view),
  size: tracker.valueOf(view.current),
  state: { numbers: toNumbers(rise) },
});

function follow(
  tracker: RiseTracker,
  rise: DailyRise,
  { acceptedSinceMs, calendar }: TrackerContext<unknown>,
): Assessment {
  const { days, maxDays = Infinity } = tracker;
  const { onsetDay, quietWeekends } = rise;
  if (days.today < onsetDay) return UNKNOWN;
  const accept = (resolution: Resolution): Assessment => ({
    kind: "recovered",
    resolution,
    state: { numbers: { endDay: days.today + 1 } },
  });
  if (onsetDay <= calendar.dayOf(acceptedSinceMs) + 1) return accept(acceptanceOf(acceptedSinceMs));
  const view = viewRise(tracker, rise);
  const { lastHighDay, current } = view;
  const low = daysBetween(lastHighDay + 1, days.lastWholeDay + 1).filter((day) => !(quietWeekends && isWeekend(day)));
  if (low.length >= RECOVERY_DAYS) {
    const lead = `Back to its usual level since ${formatDay(lastHighDay + 1)}.`;
    const lasted = lastHighDay - onsetDay + 1;
    return {
      kind: "recovered",
      resolution:
        lasted > 1 ? resolveSpend(lead, current, meanSpend(low.map((day) => days.on(day)))) : resolutionOf({ lead }),
      state: { numbers: { endDay: lastHighDay + 1, excludedDays: lasted >= MIN_EXCLUDED_DAYS ? lasted : 0 } },
    };
  }
  const into = tracker.findExplainer?.(view);
  if (into) return { kind: "merged", into, state: { numbers: { endDay: days.today + 1 } } };
  if (days.today - onsetDay < maxDays) return present(tracker, view, rise);
  return accept(
    resolutionOf({ lead: `It has stayed at this level for ${maxDays} days, which is now its baseline.` }, "accepted"),
  );
}

const CATCH_UP = { name: "catch-up", reason: "It has only made up for the runs that it missed in the days before." };
/** A catch-up may repeat a few runs, so it may be this many times what was missed. */
const MAX_CATCH_UP = 1.25;

/** Whether the last week had an outage before the rise, and the days since have not gone beyond making up for it. */
function onlyCatchesUp(tracker: RiseTracker, { onsetDay, usual }: DailyRise): boolean {
  const { days } = tracker;
  // The same day of the week before knows about weekends. It is capped, as it may have been a spike.
  const expectedOn = (day: number) => spendFrom((figure) => Math.min(days.on(day - 7)[figure], 1.5 * usual[figure]));
  const outageDay = daysBetween(days.today - 6, onsetDay).find((day) => days.on(day).runs < expectedOn(day).runs / 2);
  if (outageDay === undefined) return false;
  const changes = daysBetween(outageDay - 1, days.today + 1).map(
    (day) => tracker.valueOf(days.on(day)) - tracker.valueOf(expectedOn(day)),
  );
  // Today has not ended, so nothing counts as missed on it.
  const missed = -sum(changes.slice(0, -1).filter((change) => change < 0));
  return sum(changes.slice(1).filter((change) => change > 0)) <= MAX_CATCH_UP * missed;
}

export function assessDailyRise(
  tracker: RiseTracker,
  previous: Previous | undefined,
  context: TrackerContext<unknown>,
): Assessment {
  const numbers = previous?.state.numbers ?? {};
  if (previous?.finding.status === "open") return follow(tracker, fromNumbers(numbers), context);
  const { endDay = 0, excludedDays = 0 } = numbers;
  const acceptedDay = context.calendar.dayOf(context.acceptedSinceMs);
  const counts = (day: number) => day >= acceptedDay && (day >= endDay || day < endDay - excludedDays);
  const rise = tracker.find(counts, endDay);
  const view = rise && viewRise(tracker, rise);
  const verdict = view && tracker.check(view);
  if (!verdict) return UNKNOWN;
  const assessment = present(tracker, view, rise);
  const reason = onlyCatchesUp(tracker, rise) ? CATCH_UP : verdict;
  return reason === true ? assessment : { kind: "unknown", suppressed: { ...reason, title: assessment.report.title } };
}
