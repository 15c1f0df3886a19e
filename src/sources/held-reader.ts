// Reads what reservations were billed for, as the batches of one run come to name them.
import { type Calendar, startOfDay } from "../base/calendar.js";
import { HOUR, floorTo } from "../base/units.js";
import type { Batch } from "../engine/batch.js";
import type { HeldHour } from "../reservations/held.js";
import { type AdminScope, adminKey, adminScopesOf } from "../reservations/id.js";
import type { UsageHistory } from "../usage/history/history.js";
import type { Source } from "./source.js";

/** The last minutes of a timeline may be missing at first, so a read goes back this far. */
const REREAD_MS = 2 * HOUR;

export interface HeldReader {
  /** Adds to the batch the hours up to the run's end, for each admin project that this run has not read yet. */
  addTo(batch: Batch): Promise<Batch>;
  readonly warnings: readonly string[];
  bytesBilled(): number;
}

export function createHeldReader(
  source: Source,
  { timelines }: UsageHistory,
  calendar: Calendar,
  nowMs: number,
): HeldReader {
  const offsetMs = startOfDay(calendar.dayOf(nowMs), calendar) % HOUR;
  const isOfFiles = source.lastJobMs !== undefined;
  const [asked, warnings] = [new Set<string>(), [] as string[]];
  let bytesBilled = 0;

  async function read(admins: readonly AdminScope[], fromMs?: number) {
    // An export can go on past its last job, and the next export will not have those hours.
    const held = await source.held({ admins, fromMs, toMs: isOfFiles ? Infinity : nowMs, offsetMs });
    bytesBilled += held.bytesBilled;
    warnings.push(...held.warnings);
    for (const admin of held.unread) {
      warnings.push(
        `The reservations of ${adminKey(admin)} are priced by the slots that jobs used, which is less than Google bills. ${admin.error.message}`,
      );
    }
    return held;
  }

  async function readAdmin({ adminProject, region }: AdminScope): Promise<HeldHour[]> {
    const key = adminKey({ adminProject, region });
    const untilMs = timelines.get(key)?.untilMs;
    const { hours, unread } = await read(
      [{ adminProject, region }],
      untilMs && floorTo(untilMs - REREAD_MS - offsetMs, HOUR) + offsetMs,
    );
    // One that has no reservation left is read no more, until a job names it.
    if (unread.length === 0 && hours.length === 0) timelines.delete(key);
    else if (unread.length === 0) timelines.set(key, { adminProject, region, untilMs: nowMs });
    return hours;
  }

  function listReads({ summaries }: Batch): Promise<HeldHour[]>[] {
    const isNew = (key: string) => !asked.has(key) && asked.add(key);
    if (isOfFiles) return isNew("") ? [read([]).then(({ hours }) => hours)] : [];
    const jobs = summaries.flatMap(({ identity: { region }, shares }) =>
      shares.map(({ reservation }) => ({ reservation, region })),
    );
    return [...timelines.values(), ...adminScopesOf(jobs)].filter((admin) => isNew(adminKey(admin))).map(readAdmin);
  }

  return {
    addTo: async (batch) => ({ ...batch, held: (await Promise.all(listReads(batch))).flat() }),
    warnings,
    bytesBilled: () => bytesBilled,
  };
}
