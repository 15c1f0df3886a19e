// Records the hours in which each DAG, dbt run or service account had jobs, so that a missed schedule can be seen.
import { DAY, HOUR } from "../base/units.js";
import { isServiceAccount } from "./development.js";
import { jobsOnRecentDay, ranAllWeek } from "./history/daily-totals.js";
import type { Identity } from "./identity.js";
import type { Statement } from "./workload.js";

/** Work that one scheduler starts, and that therefore stops together. */
export interface Activity extends Pick<Identity, "project" | "region" | "principal" | "labels"> {
  readonly name: string;
  readonly isDag: boolean;
  /** The UTC day of the first entry in `hours`. */
  firstDay: number;
  /** One number for each day, in which bit N is set if a job ended in hour N. */
  readonly hours: number[];
}

/** Four earlier weeks to compare this one with. */
const ACTIVITY_DAYS_KEPT = 36;
const DAG_LABEL = "airflow-dag";
const FREQUENT_JOBS_A_DAY = 4;

/** Undefined for what no scheduler runs, such as a dashboard. */
export function keyOfActivity({ identity, unaudited, firstMs, lastMs, history }: Statement): string | undefined {
  const { project, region, principal, labels, tool, scheduled, writes } = identity;
  const writesDaily = writes !== undefined && lastMs - firstMs > 2 * DAY;
  // An export or an application only reads. So does a dashboard, but that has its tool's mark or rests on some days.
  const readsDaily = !unaudited && !tool && !writes && isServiceAccount(principal) && ranAllWeek(history.days);
  if (!(unaudited ? unaudited === "not-a-query" : scheduled || writesDaily || readsDaily)) return undefined;
  // One account often runs an hourly and a nightly schedule, and either can stop alone.
  const frequent = !unaudited && jobsOnRecentDay(history.days) >= FREQUENT_JOBS_A_DAY;
  const work = unaudited ?? (readsDaily ? "reads" : tool);
  const owner = labels[DAG_LABEL] === undefined ? `${principal} ${work} ${frequent}` : `dag ${labels[DAG_LABEL]}`;
  return `${project} ${region} ${owner}`;
}

function createActivity({ identity, unaudited }: Statement, firstDay: number): Activity {
  const { project, region, principal, labels, tool } = identity;
  const dag = labels[DAG_LABEL];
  const work = unaudited ? "load, copy and export jobs" : tool && tool !== "labels" ? `${tool} jobs` : "scheduled jobs";
  const name = dag === undefined ? `${work} of ${principal ?? "an unknown principal"}` : `DAG ${dag}`;
  return { project, region, principal, labels, name, isDag: dag !== undefined, firstDay, hours: [] };
}

/** Recording an hour twice changes nothing. */
export function recordActivity(
  activities: Map<string, Activity>,
  statement: Statement,
  hoursMs: readonly number[],
): void {
  const key = keyOfActivity(statement);
  if (key === undefined) return;
  for (const hourMs of hoursMs) {
    const day = Math.floor(hourMs / DAY);
    const activity = activities.get(key) ?? createActivity(statement, day);
    activities.set(key, activity);
    const { hours } = activity;
    if (day < activity.firstDay) continue;
    if (day - activity.firstDay > hours.length + ACTIVITY_DAYS_KEPT) [activity.firstDay, hours.length] = [day, 0];
    while (hours.length <= day - activity.firstDay) hours.push(0);
    hours[day - activity.firstDay] = (hours[day - activity.firstDay] ?? 0) | (1 << ((hourMs / HOUR) % 24));
  }
}

export function dropOldActivity(activity: Activity, atMs: number): void {
  const count = Math.min(activity.hours.length, Math.floor(atMs / DAY) - ACTIVITY_DAYS_KEPT - activity.firstDay);
  if (count <= 0) return;
  activity.hours.splice(0, count);
  activity.firstDay += count;
}

/** The start of each hour in which a job ended, oldest first. */
export const activeHoursMs = ({ firstDay, hours }: Activity): number[] =>
  hours.flatMap((bits, i) =>
    Array.from({ length: 24 }, (_, hour) => hour).flatMap((hour) =>
      bits & (1 << hour) ? (firstDay + i) * DAY + hour * HOUR : [],
    ),
  );

export const lastActiveHourMs = ({ firstDay, hours }: Activity): number =>
  (firstDay + hours.length - 1) * DAY + (31 - Math.clz32(hours.at(-1) ?? 0)) * HOUR;
