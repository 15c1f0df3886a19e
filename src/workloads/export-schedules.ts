// Tells apart the exports of one principal by the time of day at which they run, since the view shows none of their tables.
import type { Calendar } from "../base/calendar.js";
import { append, groupBy, lazy } from "../base/collections.js";
import { shortHash } from "../base/hash.js";
import { largest, sumOf } from "../base/statistics.js";
import { DAY, HOUR, floorTo } from "../base/units.js";
import type { Catalog } from "./catalog.js";
import { RUNS_PER_DAY } from "./history/history.js";
import { joinOutcomes } from "./history/outcomes.js";
import { readPastRuns } from "./history/past-runs.js";
import { countRuns } from "./history/totals.js";
import type { HourSummary } from "./hour-summary.js";
import { type Statement, daysOf } from "./workload.js";

/** A job this soon after a failure may be its retry. */
const RETRY_MS = 2 * HOUR;
/** Covers a change of the clocks, and a job that ends around the turn of an hour. */
const CLOCK_SLACK_MS = HOUR;
/** Exports in this many hours in a row are one frequent export. */
const FREQUENT_HOURS = 3;

interface ExportSchedule {
  readonly family: string;
  readonly fingerprint: string;
  readonly firstHourMs: number;
  /** Its latest hours with a job, oldest first. Those of earlier batches are a sample. */
  readonly hoursMs: number[];
  failed: boolean;
  /** Its hours that are not closed, with those of this batch. */
  readonly recent: Pick<HourSummary, "hourMs" | "lastEndMs" | "totals">[];
  /** Undefined for one that this batch began. */
  readonly statement?: Statement;
}

const lastOf = ({ hoursMs }: ExportSchedule) => hoursMs.at(-1) ?? 0;

function distanceInDay(aMs: number, bMs: number): number {
  const ms = Math.abs(aMs - bMs) % DAY;
  return Math.min(ms, DAY - ms);
}

function chooseSchedule(known: readonly ExportSchedule[], hourMs: number): ExportSchedule | undefined {
  const hasStored = ({ statement }: ExportSchedule) =>
    statement &&
    (hourMs < statement.history.closedUntilMs || statement.history.hours.some((hour) => hour.hourMs === hourMs));
  const ranHoursAgo = (hours: number) => known.find((one) => one.hoursMs.includes(hourMs - hours * HOUR));
  const previous = ranHoursAgo(1);
  const isFrequent =
    (previous?.hoursMs.filter((ms) => hourMs - ms < DAY / 2).length ?? 0) > 1 ||
    Array.from({ length: FREQUENT_HOURS }, (_, i) => ranHoursAgo(i + 1)).every(Boolean);
  const offsetOf = (one: ExportSchedule) =>
    Math.min(distanceInDay(one.firstHourMs, hourMs), distanceInDay(lastOf(one), hourMs) + 1);
  const due = known.filter((one) => hourMs - lastOf(one) > DAY / 2 && offsetOf(one) <= CLOCK_SLACK_MS + 1);
  return (
    known.find(hasStored) ??
    (isFrequent ? previous : undefined) ??
    largest(due, (one) => -offsetOf(one)) ??
    known.find((one) => one.failed && Math.abs(hourMs - lastOf(one)) <= RETRY_MS)
  );
}

function scheduleOfStatement(statement: Statement): ExportSchedule {
  const { identity, firstMs, lastMs, history } = statement;
  const { family, fingerprint } = identity;
  const endsMs = [
    ...readPastRuns(history, fingerprint)
      .runs(RUNS_PER_DAY)
      .map(({ endMs }) => endMs),
    lastMs,
  ];
  const hoursMs = [...new Set(endsMs.map((ms) => floorTo(ms, HOUR)))];
  const failed = joinOutcomes([history.outcomes, ...history.hours]).failures !== undefined;
  return {
    family,
    fingerprint,
    firstHourMs: floorTo(firstMs, HOUR),
    hoursMs,
    failed,
    recent: [...history.hours],
    statement,
  };
}

const DAYS_COMPARED = 7;

/**
 * Exports that end in one hour look alike, so only a count tells a retry from another export. After a retry, as many
 * have succeeded as on a day with no failure.
 */
function lacksSuccesses(schedule: ExportSchedule, summary: HourSummary, calendar: Calendar): boolean {
  const { hoursMs, recent, statement, failed } = schedule;
  const { hourMs, firstEndMs, totals } = summary;
  const isFrequent = hoursMs.filter((ms) => ms < hourMs - RETRY_MS && ms > hourMs - DAY + RETRY_MS).length > 1;
  // The first day of a frequent export is only a part of one.
  const days = (statement ? daysOf(statement, calendar) : [])
    .filter(({ day }) => day < calendar.dayOf(hourMs))
    .slice(Number(isFrequent));
  const clean = days.filter((day) => !day.totals.notJudged.error).slice(-DAYS_COMPARED);
  const fewest = Math.min(...(clean.length > 0 ? clean : days.slice(-1)).map((day) => countRuns(day.totals)));
  const usual = Math.floor(fewest / (isFrequent ? DAY / HOUR : 1)) + Number(clean.length === 0 && failed);
  const fromMs = isFrequent ? hourMs : hourMs - DAY / 2;
  const earlier = recent.filter((hour) => hour.hourMs >= fromMs && hour.lastEndMs < firstEndMs);
  return days.length > 0 && countRuns(totals) + sumOf(earlier, (hour) => countRuns(hour.totals)) < usual;
}

/** Without this, the success of an account's morning export would pass for a retry of its nightly one. */
export function resolveExports(
  { statements }: Catalog,
  summaries: readonly HourSummary[],
  calendar: Calendar,
): HourSummary[] {
  const families = lazy(() => {
    const wanted = new Set(summaries.map(({ identity }) => identity.family));
    const exports = [...statements.values()].filter(
      ({ identity }) => identity.transfer === "EXTRACT" && wanted.has(identity.family),
    );
    return groupBy(exports.map(scheduleOfStatement), ({ family }) => family);
  });
  return summaries.map((summary) => {
    const { identity, hourMs } = summary;
    // A scheduler's labels already say which task it is.
    if (identity.transfer !== "EXTRACT" || identity.owner) return summary;
    const { family } = identity;
    const known = families().get(family) ?? [];
    const ofHour = shortHash(family, String((hourMs % DAY) / HOUR));
    const schedule = chooseSchedule(known, hourMs) ?? known.find(({ fingerprint }) => fingerprint === ofHour);
    const isShort = summary.failures && schedule && lacksSuccesses(schedule, summary, calendar);
    const succeededMs = isShort ? undefined : summary.succeededMs;
    const failed = joinOutcomes([{ succeededMs, failures: summary.failures }]).failures !== undefined;
    schedule?.recent.push(summary);
    if (!schedule)
      append(families(), family, {
        family,
        fingerprint: ofHour,
        firstHourMs: hourMs,
        hoursMs: [hourMs],
        failed,
        recent: [summary],
      });
    else if (hourMs > lastOf(schedule)) {
      schedule.hoursMs.push(hourMs);
      schedule.failed = failed;
    }
    return { ...summary, succeededMs, identity: { ...identity, fingerprint: schedule?.fingerprint ?? ofHour } };
  });
}
