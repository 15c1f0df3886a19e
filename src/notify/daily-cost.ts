// Decides which days' cost a dashboard's topic is due, and queues each as a new version of that day.
import { groupBy } from "../base/collections.js";
import { shortHash } from "../base/hash.js";
import { DAY, isoTime } from "../base/units.js";
import type { Batch } from "../engine/batch.js";
import type { CostRow } from "../usage/cost-rows.js";
import { listBases, sumCosts } from "../usage/cost.js";
import { type DayRange, daysBetween } from "../usage/days.js";
import { labelsIn } from "../workloads/label-set.js";
import type { DailyCost, DailyCostRow } from "./alert.js";
import { type Message, type Outbox, enqueue } from "./outbox.js";

export interface PublishedDay {
  readonly hash: string;
  /** When its last version was queued, in real time. */
  readonly versionMs: number;
  /** When it was last compared with the history. */
  readonly checkedMs?: number;
  /** Jobs or reservations of that day have been read since. */
  changed?: boolean;
  /** A hash of the prices that it was compared at. */
  readonly prices?: string;
}

/** By local day: what one destination has been sent. */
export type PublishedDays = Map<number, PublishedDay>;

/** By destination. */
export type CostLog = Map<string, PublishedDays>;

/** These are compared in each cycle, as a reservation's bill or the next day's jobs can still change them. */
const UNSETTLED_DAYS = 3;
/** These are compared once a day, for a source that works again. */
const CORRECTED_DAYS = 35;
/** Both bound a cycle's memory and the state. The other days follow in later cycles. */
const MAX_DAYS_IN_CYCLE = CORRECTED_DAYS;
const MAX_QUEUED_LENGTH = 16_000_000;
/** In characters of JSON, which take up to three bytes. A request of three messages stays below Pub/Sub's 10 MB. */
const MAX_PART_LENGTH = 900_000;

/** Late jobs, a new project or an older export of jobs or of reservations can change any day. */
export function markChanged(log: CostLog, { summaries, held = [] }: Pick<Batch, "summaries" | "held">): void {
  if (log.size === 0) return;
  const days = new Set(summaries.flatMap(({ shares }) => shares.map(({ day }) => day)));
  // A UTC day overlaps the local days on either side of it.
  for (const { hourMs } of held) for (const near of [-1, 0, 1]) days.add(Math.floor(hourMs / DAY) + near);
  for (const published of log.values()) for (const [day, last] of published) if (days.has(day)) last.changed = true;
}

/** The newest first. `finished` are the days that the history holds whole. If too many are due, those that have waited longest go. */
export function listDueDays(published: PublishedDays, finished: DayRange, clockMs: number, prices: string): number[] {
  const due = daysBetween(finished.fromDay, finished.toDay).flatMap((day) => {
    const [last, age] = [published.get(day), finished.toDay - day];
    const checkedMs = last?.prices === prices ? last.checkedMs : undefined;
    if (checkedMs === undefined || age <= UNSETTLED_DAYS) return { day, checkedMs: 0 };
    const isStale = age <= CORRECTED_DAYS && Math.abs(clockMs - checkedMs) >= DAY;
    return isStale || last?.changed ? { day, checkedMs } : [];
  });
  return due
    .sort((a, b) => a.checkedMs - b.checkedMs || b.day - a.day)
    .slice(0, MAX_DAYS_IN_CYCLE)
    .map(({ day }) => day)
    .sort((a, b) => b - a);
}

const dimensionsOf = ({ key, unassigned }: CostRow) => ({
  kind: unassigned ?? ("jobs" as const),
  project: key.project ?? null,
  region: key.region ?? null,
  reservation: key.reservation ?? null,
  principal: key.principal ?? null,
  model: (key.unaudited ? undefined : key.model) ?? null,
  labels: labelsIn(key.labels),
});

export const toDailyRows = (rows: readonly CostRow[]): DailyCostRow[] =>
  Array.from(groupBy(rows, (row) => JSON.stringify(dimensionsOf(row))).values(), (same) => {
    const cost = sumCosts(same.map((row) => row.cost));
    const { jobs, slotMs, onDemandBytes, usd, unpricedJobs } = cost;
    return {
      ...dimensionsOf(same[0]),
      jobs,
      slotMs: Math.round(slotMs),
      onDemandBytes,
      // Otherwise the order of a sum could make a new version of the day.
      usd: Number(usd.toFixed(6)),
      pricedBy: listBases(cost),
      unpricedJobs,
    };
  });

/** A day with no rows is one empty part, which replaces an earlier version too. */
function splitRows(texts: readonly string[]): DailyCostRow[][] {
  const parts: DailyCostRow[][] = [[]];
  let length = 0;
  for (const text of texts) {
    if (length > 0 && length + text.length > MAX_PART_LENGTH) {
      parts.push([]);
      length = 0;
    }
    parts.at(-1)?.push(JSON.parse(text) as DailyCostRow);
    length += text.length;
  }
  return parts;
}

export type DayContent = Pick<DailyCost, "day" | "timeZone" | "missingSources" | "rows">;

/** Queues each day that differs from its last version, until the queue is full. */
export function queueDays(
  outbox: Outbox,
  destination: string,
  published: PublishedDays,
  days: Iterable<[day: number, DayContent]>,
  clockMs: number,
  prices: string,
): void {
  let length = JSON.stringify(outbox.queues.get(destination) ?? []).length;
  for (const [day, { rows, ...about }] of days) {
    if (length >= MAX_QUEUED_LENGTH) return;
    const texts = rows.map((row) => JSON.stringify(row)).sort();
    const json = texts.join();
    const [hash, last] = [shortHash(JSON.stringify(about), json), published.get(day)];
    const versionMs = last?.hash === hash ? last.versionMs : Math.max(clockMs, (last?.versionMs ?? 0) + 1);
    published.set(day, { hash, versionMs, checkedMs: clockMs, prices });
    if (last?.hash === hash) continue;
    const [version, parts] = [isoTime(versionMs), splitRows(texts)];
    parts.forEach((own, index) => {
      const [part, id] = [index + 1, `${about.day}/${version}/${index + 1}`];
      const cost = { schemaVersion: 1, id, ...about, version, part, parts: parts.length, rows: own } as const;
      enqueue(outbox, destination, { kind: "cost", cost }, clockMs);
    });
    length += json.length;
  }
}

/** A message was given up on. If it held a day's cost, that day is due again. */
export function forgetDay(log: CostLog, destination: string, { notice }: Message): void {
  if (notice.kind === "cost") log.get(destination)?.delete(Date.parse(notice.cost.day) / DAY);
}
