// Recognises the names of a developer's or a CI build. They are only a hint: a workload's schedule overrules them.
import type { Schedule } from "../detection/schedule.js";
import type { Job } from "../job/job.js";
import type { Identity } from "./identity.js";

export const isServiceAccount = (principal: string | null | undefined): boolean =>
  principal?.endsWith(".gserviceaccount.com") ?? false;

/** Matches any of the words as a whole part of a name, such as `dev` in `shop_dev2`. */
const hasPart = (words: string) => new RegExp(`(?:^|[^a-z])(?:${words})(?:[^a-z]|$)`, "i");

const PRODUCTION = hasPart("prod|production|prd|live");
const DEVELOPMENT = hasPart("dev|development|sandbox|scratch");
/** A dataset such as `local_prices` is no sign of development, so this counts only in a dbt target. */
const LOCAL = hasPart("local");
const CI = /^(?:ci|test)$|(?:^|[^a-z])ci(?:[^a-z]|$)|(?:^|[^a-z])(?:pr|mr)[_-]?[\d*]/i;

/** It goes by the names of the dbt target, the dataset and the project. A target that is named for production wins. */
export function hasDevelopmentName({ sql, labels }: Job, { tool, writes, project = "", principal }: Identity): boolean {
  const target = tool === "dbt" ? (sql?.tags.namespace ?? labels.target_name ?? "") : "";
  if (PRODUCTION.test(target)) return false;
  const dataset = writes?.split(".").at(-2) ?? "";
  if (CI.test(target) || CI.test(dataset) || DEVELOPMENT.test(dataset) || DEVELOPMENT.test(project)) return true;
  // Some teams run production under dbt's first target, `dev`, but then with a service account.
  const isPersonal = DEVELOPMENT.test(target) || LOCAL.test(target) || (tool === "dbt" && dataset.startsWith("dbt_"));
  return isPersonal && !isServiceAccount(principal);
}

const PRODUCTION_DAYS = 5;

/**
 * Whether it runs so regularly that it is production, whatever its name. There are two signs: a timer's start times, and
 * a run on every day of a week. A developer can show either by habit, so needs both. A busy CI runs every day.
 */
export function keepsSchedule({ principal, tool, scheduled, writes }: Identity, schedule: Schedule): boolean {
  const isPerson = !isServiceAccount(principal) && (tool === "dbt" || !scheduled);
  if (isPerson) return schedule.isTimed(PRODUCTION_DAYS) && schedule.hasRunAllWeek();
  return schedule.isTimed(PRODUCTION_DAYS) || (schedule.hasRunAllWeek() && !CI.test(writes?.split(".").at(-2) ?? ""));
}
