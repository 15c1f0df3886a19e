// Says where the extra time of a slower run went: to the queue, to waiting for slots, or to one stage.
import { medianOf } from "../base/statistics.js";
import { sentences } from "../base/text.js";
import { formatChange, formatDuration } from "../base/units.js";
import { lateTogether } from "../findings/shared-cause.js";
import type { Fix } from "../fixes/fix.js";
import type { PastRun } from "../workloads/history/past-runs.js";
import type { Timing } from "../workloads/history/profile.js";
import { type Diagnosis, type DiagnosisInput, compareRuns, describeChange, profilesOf } from "./causes.js";
import { type RunPoint, runsOf } from "./run-series.js";
import { changeAt } from "./workload-change.js";

/** A part of a run is named when it accounts for this share of the delay. */
const MIN_SHARE = 1 / 3;

const MOVE: Fix = {
  title: "See what else runs at that time",
  detail:
    "Run `slotwatch inspect` on the latest job to see who held the slots. Move this job or the heavy ones, or give it a reservation of its own.",
};

const UNBLOCK: Fix = {
  title: "Check what it queues behind",
  detail:
    "A job queues when its project or reservation runs too many queries, when it has batch priority, or when other UPDATE, DELETE or MERGE statements hold its table.",
};

const COMPARE = compareRuns(
  "With the same slot time, look for a stage that runs on fewer workers, a reservation that got smaller, or a slow external table or remote function.",
);

interface DelayPart {
  readonly addedMs: number;
  readonly text: string;
  readonly stage?: string;
  readonly fixes: readonly Fix[];
}

const queuedMs = ({ durationMs, elapsedMs }: PastRun) =>
  durationMs === undefined || elapsedMs === undefined ? undefined : durationMs - elapsedMs;

const timingsOf = (runs: readonly PastRun[]): Timing[] => runs.flatMap(({ profile }) => profile?.timing ?? []);

/** The median time that runs spent in the queue or waiting for slots. */
export const waitingMsOf = (runs: readonly PastRun[]): number =>
  (medianOf(runs, queuedMs) ?? 0) + (medianOf(timingsOf(runs), ({ waitedMs }) => waitedMs) ?? 0);

/** How much longer the bad runs take. */
export const delayMsOf = (good: readonly PastRun[], bad: readonly PastRun[]): number =>
  (medianOf(bad, ({ durationMs }) => durationMs) ?? 0) - (medianOf(good, ({ durationMs }) => durationMs) ?? 0);

/** The parts that took longer, the largest first. A good run that was too short to be timed counts as no time. */
function partsOf(good: readonly PastRun[], bad: readonly PastRun[]): DelayPart[] {
  const [was, is] = [timingsOf(good), timingsOf(bad)];
  const part = (what: string, beforeMs: number | undefined, afterMs: number | undefined, fixes: Fix[]) => ({
    addedMs: (afterMs ?? 0) - (beforeMs ?? 0),
    text: `${what} (${beforeMs === undefined ? `now ${formatDuration(afterMs ?? 0)}` : formatChange(beforeMs, afterMs ?? 0, "ms")})`,
    fixes,
  });
  const waited = (timings: Timing[]) => medianOf(timings, ({ waitedMs }) => waitedMs);
  const stage = is.at(-1)?.slowestStage;
  const inStage = (timings: Timing[]) =>
    medianOf(timings, ({ slowestStage, slowestMs }) => (slowestStage === stage ? slowestMs : undefined));
  return [
    part("the queue", medianOf(good, queuedMs), medianOf(bad, queuedMs), [UNBLOCK, MOVE]),
    part("waiting for slots", waited(was), waited(is), [MOVE]),
    { ...part(`the stage ${stage ?? ""}`, inStage(was), inStage(is), [COMPARE]), stage },
  ].sort((a, b) => b.addedMs - a.addedMs);
}

export function diagnoseDelay(
  { workload, calendar }: DiagnosisInput,
  before: readonly RunPoint[],
  after: readonly [RunPoint, ...RunPoint[]],
): Diagnosis {
  const [good, bad] = [runsOf(before), runsOf(after)];
  const delayMs = delayMsOf(good, bad);
  const parts = partsOf(good, bad).filter(({ addedMs }) => addedMs >= MIN_SHARE * delayMs);
  const where =
    parts.length > 0
      ? `The time went to ${parts.map(({ text }) => text).join(" and to ")}.`
      : timingsOf(bad).length > 0
        ? "The time went to running, but not to waiting for slots or to any one stage."
        : "The time went to running, not to the queue. The jobs have no stage times to say more.";
  const change = changeAt(good, bad);
  const changed = change && describeChange(change, workload, after[0], profilesOf(before, after), calendar);
  const fixes = new Set([...(changed?.fixes ?? []), ...parts.flatMap((part) => part.fixes)]);
  const place = { ...workload.latest.identity, reservation: workload.latest.reservation };
  return {
    cause: changed?.cause ?? "unexplained",
    explanation: sentences(changed?.explanation, where),
    stage: parts.find(({ stage }) => stage)?.stage ?? changed?.stage ?? null,
    evidence: changed ? (changed.evidence ?? {}) : { sharedCauses: [lateTogether(place)] },
    fixes: fixes.size > 0 ? [...fixes] : [COMPARE],
  };
}
