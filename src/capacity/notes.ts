// Says what the forecasts have not seen, what they assume, and what is left out.
import { type Calendar, WEEKDAYS, formatTime, weekdayOf } from "../base/calendar.js";
import { groupBy } from "../base/collections.js";
import { MINUTE, WEEK, formatDuration } from "../base/units.js";
import type { HeldHour } from "../reservations/held.js";
import { adminKey, jobReservationKey, reservationKey } from "../reservations/id.js";
import { tablesDue } from "./delays.js";
import { sumAll } from "./column.js";
import type { CapacityInput, Question } from "./input.js";
import type { Member } from "./pool.js";
import { hasSettled, lastChangeOf } from "./replay.js";
import { allowsBaseline } from "./setting.js";

/** An export of seven days lacks its last few minutes. */
const NEARLY = 0.99;

function describeUnseen({ supply: { span, covered } }: Member, calendar: Calendar): string | false {
  const minutes = WEEKDAYS.map(() => 0);
  for (const [minute, isCovered] of covered.entries()) {
    const weekday = weekdayOf(calendar.dayOf(span.fromMs + minute * MINUTE));
    minutes[weekday] = (minutes[weekday] ?? 0) + isCovered;
  }
  const seenMs = sumAll(covered) * MINUTE;
  const unseen = WEEKDAYS.filter((_, weekday) => (minutes[weekday] ?? 0) < NEARLY * 1440);
  const days =
    unseen.length === WEEKDAYS.length ? "day" : new Intl.ListFormat("en", { type: "disjunction" }).format(unseen);
  return (
    seenMs < NEARLY * WEEK &&
    `This rests on ${formatDuration(seenMs)}, less than a week. It has not seen a whole ${days}, and may miss weekly and monthly jobs.`
  );
}

function describeChange(member: Member, calendar: Calendar): string | false {
  const minute = lastChangeOf(member);
  const when = formatTime(member.supply.span.fromMs + (minute + 1) * MINUTE, calendar);
  if (minute < 0) return false;
  return hasSettled(member)
    ? `Its setting changed on ${when}. "Today" is the latest setting over the whole period, so it differs from the bill.`
    : `Its setting changed on ${when}, and may follow a schedule. "Today" is the settings that it had, and each forecast holds one setting throughout.`;
}

/** A project that stays within the baseline leaves no trace in the bill, and only an assignment by its name shows it. */
export const mayMissProjects = ({ reservation, supply }: Member, { assignees }: CapacityInput): boolean =>
  Boolean(supply.baseline.at(-1)) && (assignees?.get(reservationKey(reservation))?.hasGroups ?? true);

export function listNotes(member: Member, input: CapacityInput, calendar: Calendar): string[] {
  const { supply } = member;
  return [
    describeUnseen(member, calendar),
    describeChange(member, calendar),
    sumAll(supply.autoscaled) === 0 &&
      "It never autoscaled in this period, so the autoscaler is not fitted, and fluid scaling is taken to be off.",
    !input.demand.hasWaiting &&
      "The input lacks period_estimated_runnable_units, so it does not show where more slots would make jobs faster.",
    mayMissProjects(member, input) &&
      "A project that stays within the baseline leaves no trace in the bill. If one was not read, its use counts as idle here, and a smaller baseline saves less.",
    !input.knowsCommitments &&
      allowsBaseline(supply.edition) &&
      `No commitments were read. If you have any, add them: \`slotwatch sql --view commitments\` prints the query.`,
  ].filter((note) => typeof note === "string");
}

/** These are about the whole input, and not about one reservation. */
export function listWarnings(
  input: CapacityInput,
  hours: readonly HeldHour[],
  { deadlines, pricing }: Question,
): string[] {
  const { demand, timelines } = input;
  const timed = new Set(timelines.map(reservationKey));
  const untimed = [...groupBy(demand.jobs, ({ reservation }) => reservation).values()]
    .map(([job]) => ({ id: job.reservation, key: jobReservationKey(job) }))
    .filter(({ key }) => key !== undefined && !timed.has(key));
  const unused = hours.filter(({ reservations }) => reservations.length === 0);
  const unchecked = timelines.length > 0 ? deadlines.filter((one) => tablesDue(one, demand.jobs).size === 0) : [];
  return [
    ...untimed.map(({ id }) => `The jobs of ${id} are left out, as it has no timeline.`),
    ...new Set(
      unused.map(
        (hour) =>
          `${adminKey(hour)} paid for ${hour.edition} commitments while it had no such reservation. No figure here includes that.`,
      ),
    ),
    ...unchecked.map(({ table }) => `The deadline of ${table} is not checked: no job that was read writes it.`),
    ...(pricing.usdPerSlotHour === undefined
      ? []
      : ["pricing.usdPerSlotHour is the price of a used slot-hour, so it is not applied here. Set pricing.rates."]),
  ];
}
