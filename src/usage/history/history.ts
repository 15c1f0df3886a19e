// Defines the history of usage: exact totals for 13 months, in parts that are loaded only when they are needed.
import { addMonths, isoDay } from "../../base/calendar.js";
import { DAY } from "../../base/units.js";
import type { HeldHour } from "../../reservations/held.js";
import type { AdminScope } from "../../reservations/id.js";
import type { Origin } from "../../workloads/accounts.js";
import type { DayRange } from "../days.js";
import type { ContinuousCounts } from "./continuous.js";
import type { UsageTable } from "./table.js";

export interface UsagePart {
  tables: readonly UsageTable[];
  held: readonly HeldHour[];
  /** In ascending order. See `counted-jobs.ts`. */
  jobIds: ArrayLike<number> & Iterable<number>;
}

export interface ScopeUsage extends Pick<Origin, "project" | "region"> {
  /** Where reading it began, if it was read by itself. */
  readonly sinceMs?: number;
  /** The start of its last hour with a job. */
  readonly lastHourMs?: number;
  /** Hours before this have been added to their days, and cannot be replaced. */
  closedUntilMs: number;
}

export interface CountedPeriod {
  /** Undefined stands for any. */
  readonly region?: string;
  readonly fromMs: number;
  readonly toMs: number;
}

export interface UsageHistory {
  /** False for one command's own reading. It reads no hour twice, and keeps every row for as long as it runs. */
  readonly isStored: boolean;
  /** By name. Undefined stands for a part that is stored, and has not been loaded. */
  readonly parts: Map<string, UsagePart | undefined>;
  /** By the key of each project and region. */
  readonly scopes: Map<string, ScopeUsage>;
  /** By admin project and region: how far its timeline has been read. */
  readonly timelines: Map<string, AdminScope & { readonly untilMs: number }>;
  /** By the UTC day of their creation: how many ids of jobs are kept. */
  readonly jobIdCounts: Map<number, number>;
  /** By project, or under "" for any: the jobs that ended in these periods were counted, and their ids are not kept. */
  readonly withoutIds: Map<string, readonly CountedPeriod[]>;
  continuous: ContinuousCounts;
  /** By reservation: the first edition that a job gave for it. */
  readonly editions: Map<string, string>;
  /** The first local day that it holds. */
  firstDay?: number;
  /** How far jobs have been read. */
  untilMs: number;
}

export const emptyUsage = (isStored = true): UsageHistory => ({
  isStored,
  parts: new Map(),
  scopes: new Map(),
  timelines: new Map(),
  jobIdCounts: new Map(),
  withoutIds: new Map(),
  continuous: new Map(),
  editions: new Map(),
  untilMs: 0,
});

export const agree = (a?: string, b?: string): boolean => a === undefined || b === undefined || a === b;

/** The scopes that a job of this place may have been stored under, since an export can leave out its project or region. */
export const listAgreeing = ({ scopes }: UsageHistory, { project, region }: Origin): ScopeUsage[] =>
  [...scopes.values()].filter((scope) => agree(scope.project, project) && agree(scope.region, region));

/** Jobs from an older state or a narrower export have no edition, and must not seem to get dearer when later ones do. */
export const withEdition = ({ editions }: UsageHistory, origin: Origin): Origin =>
  origin.edition || !origin.reservation ? origin : { ...origin, edition: editions.get(origin.reservation) };

/** Before the current one. */
export const MONTHS_KEPT = 13;

const isoMonth = (day: number) => isoDay(day).slice(0, 7);

/** The name of each kind of part. They are stored. */
export const PARTS = {
  /** A table for each hour of a UTC day. */
  hours: (scope: string, ms: number) => `hours ${isoDay(Math.floor(ms / DAY))} ${scope}`,
  /** A table for each local day of a month. */
  days: (scope: string, day: number) => `days ${isoMonth(day)} ${scope}`,
  /** What reservations were billed for in a UTC month. */
  held: (ms: number) => `held ${isoMonth(Math.floor(ms / DAY))}`,
  /** The jobs of files that were created on a UTC day. */
  jobIds: (day: number) => `ids ${isoDay(day)}`,
};

export interface PartName extends DayRange {
  readonly name: string;
  readonly kind: string;
  readonly scope: string;
}

export const listParts = ({ parts }: UsageHistory): PartName[] =>
  Array.from(parts.keys(), (name) => {
    const [kind = "", period = "", ...scope] = name.split(" ");
    const fromDay = Date.parse(period) / DAY;
    return {
      name,
      kind,
      scope: scope.join(" "),
      fromDay,
      toDay: period.length > 7 ? fromDay + 1 : addMonths(fromDay, 1),
    };
  });

/** An empty part if there is none. It throws if the part has not been loaded, as going on would lose what it holds. */
export function readPart({ parts }: UsageHistory, name: string): UsagePart {
  const part = parts.get(name);
  if (!part && parts.has(name)) throw new Error(`The usage in "${name}" has not been loaded.`);
  return part ?? { tables: [], held: [], jobIds: [] };
}

export function changePart(usage: UsageHistory, name: string, change: (part: UsagePart) => Partial<UsagePart>): void {
  const part = readPart(usage, name);
  usage.parts.set(name, { ...part, ...change(part) });
}

/** The parts that pricing these days needs. The next day's jobs may have run in their last hours. */
export const partsOfDays = (usage: UsageHistory, { fromDay, toDay }: DayRange): string[] =>
  listParts(usage)
    .filter(({ kind, ...part }) => {
      // The others are by UTC day.
      const slack = kind === "days" ? 0 : 1;
      return kind !== "ids" && part.fromDay - slack <= toDay && part.toDay + 2 * slack > fromDay;
    })
    .map(({ name }) => name);
