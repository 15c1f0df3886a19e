// Finds the scripts in an export that has neither statement_type nor parent_job_id, from the jobs that are their children.
import { groupBy } from "../../base/collections.js";
import { sumOf } from "../../base/statistics.js";
import { HOUR } from "../../base/units.js";
import { type Job, endOf } from "../../job/job.js";

/** The children of one script have ids that differ only in their last number. */
const CHILD_ID = /^(script_job_\w+)_\d+$/;

/** An export may round its figures. */
const TOLERANCE = 0.01;
const isNear = (figure: number | undefined, sum: number) => Math.abs((figure ?? 0) - sum) <= TOLERANCE * sum;

type Child = Pick<Job, "id" | "principal" | "createdMs" | "endedMs" | "slotMs" | "bytesBilled">;

/** A script runs as its children's principal, from before them until after them, and repeats their sums. */
function matchScript(children: readonly Child[]): (job: Job) => boolean {
  const [slotMs, bytes] = [sumOf(children, (one) => one.slotMs), sumOf(children, (one) => one.bytesBilled)];
  const encloses = (job: Job, { principal, createdMs, endedMs = 0 }: Child) =>
    principal === job.principal && createdMs >= job.createdMs && endedMs <= (job.endedMs ?? Infinity);
  return (job) =>
    isNear(job.bytesBilled, bytes) && isNear(job.slotMs, slotMs) && children.every((child) => encloses(job, child));
}

export function createScriptFinder() {
  const children = new Map<string, Child>();
  const isUnmarked = (job: Job) => job.statementType === undefined && job.parentId === undefined;
  return {
    add(job: Job): void {
      const { id, principal, createdMs, endedMs, slotMs, bytesBilled } = job;
      if (isUnmarked(job) && job.state === "DONE" && CHILD_ID.test(id))
        children.set(id, { id, principal, createdMs, endedMs, slotMs, bytesBilled });
    },
    /** `createdIn` gives the jobs of an hour. `unmatched` counts the costly scripts that were not found. */
    find(createdIn: (hour: number) => readonly Job[]): { ids: Set<string>; unmatched: number } {
      const families = [...groupBy(children.values(), ({ id }) => CHILD_ID.exec(id)?.[1]).values()].filter((family) =>
        family.some(({ slotMs, bytesBilled }) => slotMs || bytesBilled),
      );
      const firstHourOf = (family: readonly Child[]) =>
        Math.floor(family.reduce((ms, { createdMs }) => Math.min(ms, createdMs), Infinity) / HOUR);
      const ids = new Set<string>();
      for (const [hour, own] of groupBy(families, firstHourOf)) {
        const candidates = [...createdIn(hour - 1), ...createdIn(hour)]
          .filter((job) => isUnmarked(job) && !children.has(job.id))
          .sort((a, b) => b.createdMs - a.createdMs || endOf(a) - endOf(b) || (a.id < b.id ? -1 : 1));
        for (const family of own) {
          const isItsScript = matchScript(family);
          const script = candidates.find((job) => isItsScript(job) && !ids.has(job.id));
          if (script) ids.add(script.id);
        }
      }
      return { ids, unmatched: families.length - ids.size };
    },
  };
}
