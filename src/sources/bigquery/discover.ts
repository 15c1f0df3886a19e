// Finds the projects and regions of an organization or a folder that run jobs.
import { groupBy } from "../../base/collections.js";
import { listNames } from "../../base/text.js";
import { DAY, HOUR } from "../../base/units.js";
import type { Config } from "../../config/index.js";
import { watchedScopes } from "../../engine/batch.js";
import { PRICED_REGIONS } from "../../usage/prices.js";
import { matches } from "../../workloads/matcher.js";
import { type Scope, scopeKey, scopesOf } from "../../workloads/scope.js";
import type { DiscoveryRequest, FoundScope, FoundScopes } from "../source.js";
import { findUnreadable } from "./access.js";
import { type Activity, readActivity } from "./activity.js";
import type { Client } from "./client.js";
import { BigQueryError, asResult, isTemporary } from "./errors.js";
import { OMNI_REGIONS } from "./omni.js";
import { type Parent, isFolder, parentOf } from "./parent.js";
import type { Range } from "./view.js";
import { RETENTION_MS } from "./windows.js";

/** No view lists the regions in use, so all are searched. With hourly cycles, that is once a day. */
const SEARCH_EVERY_MS = 23 * HOUR;

/** Google opens these regions only to some accounts. So it is no news that one cannot be searched. */
const RESTRICTED_REGIONS = new Set([
  "asia-southeast4",
  "europe-west5",
  "me-central2",
  "us-central2",
  "us-east7",
  "us-west8",
  ...OMNI_REGIONS.keys(),
]);
const ALL_REGIONS = [...PRICED_REGIONS, ...RESTRICTED_REGIONS];

/** Long enough for a project whose jobs run once a month. */
const FORGET_MS = 40 * DAY;

export interface FoundProject extends FoundScope {
  /** Undefined when the parent's view could not be read this time. */
  readonly activity?: Activity;
  /** Why its own view cannot be read. */
  readonly error?: BigQueryError;
}

export interface Found {
  readonly projects: readonly FoundProject[];
  readonly memory: FoundScopes;
  /** Why the projects of a region in use, or of all regions, could not be listed. */
  readonly error?: BigQueryError;
  readonly warnings: readonly string[];
}

/** A project that the configuration lists is read as it is listed there. */
export function createScopeFilter(config: Config): (scope: Scope) => boolean {
  const { exclude = [], regions } = config.discover ?? {};
  const listed = watchedScopes(config);
  return (scope) =>
    !listed.has(scopeKey(scope)) &&
    (regions?.includes(scope.region) ?? true) &&
    !matches({ project: exclude }, { ...scope, labels: {} });
}

export async function discoverProjects(
  client: Client,
  config: Config,
  parent: Parent,
  { nowMs, memory, cursorOf, signal }: DiscoveryRequest,
): Promise<Found> {
  const isWanted = createScopeFilter(config);
  const known = groupBy(memory?.scopes.filter(isWanted) ?? [], ({ region }) => region);
  const searches = !memory || Math.abs(nowMs - memory.searchedMs) >= SEARCH_EVERY_MS;
  const regions = config.discover?.regions ?? [...new Set([...known.keys(), ...(searches ? ALL_REGIONS : [])])];
  const backfillMs = nowMs - config.bigquery.backfill;
  const failures = new Map<string, BigQueryError>();

  async function findIn(region: string): Promise<FoundProject[]> {
    const before = new Map(known.get(region)?.map((scope) => [scope.project, scope]));
    const starts = [...before.values()].map((scope) =>
      scope.unreadable ? nowMs : (cursorOf?.(scopeKey(scope))?.watermarkMs ?? backfillMs),
    );
    const isNew = before.size === 0;
    const sinceMs = Math.max(nowMs - RETENTION_MS, Math.min(searches ? backfillMs : nowMs, ...starts));
    const seen = await readActivity(client, parent, { region, sinceMs, nowMs, isNew }, signal);
    const found = [...new Set([...before.keys(), ...seen.projects])].sort().flatMap((project) => {
      const [scope, activity] = [{ project, region }, seen.of(project)];
      const lastJobMs = Math.max(activity.lastJobMs, before.get(project)?.lastJobMs ?? 0);
      const isInUse =
        lastJobMs >= Math.min(backfillMs, nowMs - FORGET_MS) || cursorOf?.(scopeKey(scope))?.continuousSinceMs?.length;
      return isWanted(scope) && isInUse ? { ...scope, lastJobMs, activity } : [];
    });
    const isSuspect = ({ project }: Scope) => before.get(project)?.unreadable === true;
    const errors = await findUnreadable(client, found, { nowMs, isSuspect, signal });
    return found.map((one) => ({ ...one, error: errors.get(one.project), unreadable: errors.has(one.project) }));
  }

  const outOfTime = new BigQueryError(`The search of ${parent.name} ran out of time.`, "timeout", parent.project);
  const findOrRecall = (region: string) =>
    findIn(region).catch((error: unknown): FoundProject[] => {
      failures.set(region, signal?.aborted ? outOfTime : asResult(error));
      return known.get(region) ?? [];
    });
  const projects = (await Promise.all(regions.map(findOrRecall))).flat();
  const failed = regions.filter((region) => failures.has(region));
  // A policy of the organization may forbid jobs in a region, so a failure matters only where jobs are known to run.
  const isNeeded = (region: string) =>
    known.has(region) || config.discover?.regions || failed.length === regions.length;
  const error = failures.get(failed.find(isNeeded) ?? "");
  const unsearched = failed.filter((region) => !RESTRICTED_REGIONS.has(region));
  const cause = failures.get(unsearched[0] ?? "");
  const warnings = [
    !error &&
      cause &&
      `${parent.name} was not searched in ${unsearched.join(", ")}. To search only where you run jobs, set discover.regions. ${cause.message}`,
    !error &&
      projects.length === 0 &&
      `No project with jobs was found in ${parent.name}. Check that ${parent.project} is ${isFolder(parent) ? "directly " : ""}in it, or set discover.viewProject to a project that is.`,
  ].filter((warning) => typeof warning === "string");
  const isSearched = searches && !error && ![...failures.values()].some(isTemporary);
  return {
    projects,
    memory: {
      searchedMs: isSearched ? nowMs : (memory?.searchedMs ?? 0),
      scopes: projects.map(({ project, region, lastJobMs, unreadable }) => ({
        project,
        region,
        lastJobMs,
        unreadable,
      })),
    },
    error,
    warnings,
  };
}

/** One sentence for them all, however many they are. */
export const describeUnreadable = (projects: readonly FoundProject[], effect: string): string[] =>
  projects
    .slice(0, 1)
    .map(
      ({ error }) =>
        `The jobs of ${listNames(projects.map(scopeKey))} are ${effect}, as only the view of the whole organization or folder has them. ${error?.message}`,
    );

/**
 * The listed scopes, and those that are found with jobs in a period, for a command that needs each one's own views.
 * `isRead` says whether those have all of a scope's jobs.
 */
export async function listReadableScopes(client: Client, config: Config, { fromMs, toMs }: Range) {
  const [listed, parent] = [scopesOf(config.projects), parentOf(config)];
  const isIn = (some: readonly Scope[], scope: Scope) => some.some((one) => scopeKey(one) === scopeKey(scope));
  if (!parent) return { scopes: listed, isRead: (scope: Scope) => isIn(listed, scope), warnings: [] };
  const settings = { ...config, bigquery: { ...config.bigquery, backfill: toMs - fromMs } };
  const { projects, error, warnings } = await discoverProjects(client, settings, parent, { nowMs: toMs });
  if (error) throw error;
  const readable = projects.flatMap(({ project, region, unreadable }) => (unreadable ? [] : { project, region }));
  const leftOut = describeUnreadable(
    projects.filter(({ unreadable }) => unreadable),
    "left out",
  );
  const [scopes, isWanted] = [[...listed, ...readable], createScopeFilter(config)];
  // An organization's view has every project that ran a job. One that a folder's view lacks may be outside the folder.
  const isIdle = (scope: Scope) =>
    !isFolder(parent) &&
    isWanted(scope) &&
    projects.some(({ region }) => region === scope.region) &&
    !isIn(projects, scope);
  return {
    scopes,
    isRead: (scope: Scope) => isIn(scopes, scope) || isIdle(scope),
    warnings: [...warnings, ...leftOut],
  };
}
