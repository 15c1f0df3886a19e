// Works out the time and the slot time that a problem in a plan cost its job.
import { largest, sumOf } from "../../base/statistics.js";
import { type Job, type Stage, elapsedMsOf } from "../job.js";
import type { Plan, PlanNode } from "./graph.js";

/**
 * How much of a stage's lost time also delayed the job. Time does not count while a slower branch was running anyway.
 * This uses the actual times, because BigQuery may run independent branches one after the other.
 */
export function delayOf(job: Job, plan: Plan, node: PlanNode, lostMs: number): number {
  const { startMs, endMs } = node.stage;
  const limitMs = Math.min(lostMs, elapsedMsOf(job) ?? Infinity);
  if (startMs === undefined || !endMs) return Math.max(0, limitMs);
  const fromMs = startMs + node.earlyMs;
  const alongside = ({ stage: { endMs: untilMs = 0 }, ownMs }: PlanNode) =>
    Math.max(0, Math.min(endMs, untilMs) - Math.max(fromMs, untilMs - ownMs));
  const { criticalPath } = plan;
  const exposedMs = criticalPath.includes(node) ? endMs - startMs : endMs - fromMs - sumOf(criticalPath, alongside);
  return Math.max(0, Math.min(limitMs, exposedMs));
}

/** A stage's slot time, less what its workers held while they waited for a slow input. */
export function workedSlotMs({ stage, slotMs, ownMs, earlyMs, waitedFor }: PlanNode): number | undefined {
  if (!waitedFor || !slotMs) return slotMs;
  const { readMsAvg = 0, computeMsAvg = 0, writeMsAvg = 0, parallelInputs = 0 } = stage;
  const busyMs = (readMsAvg + computeMsAvg + writeMsAvg) * parallelInputs;
  return Math.min(slotMs, Math.max(busyMs, (slotMs * ownMs) / (ownMs + earlyMs)));
}

/** The elapsed time above BigQuery's mean for the query, after scaling that mean by any rise in slot time. */
export function beyondUsualMs(job: Job): number | undefined {
  const elapsedMs = elapsedMsOf(job);
  const { elapsedMs: usualMs, slotMs: usualSlotMs } = job.previous ?? {};
  if (elapsedMs === undefined || !usualMs) return undefined;
  const work = job.slotMs && usualSlotMs ? Math.max(1, job.slotMs / usualSlotMs) : 1;
  return Math.max(0, elapsedMs - usualMs * work);
}

/**
 * Once shuffle memory is full, even tiny outputs spill. Those are ignored, as they do not explain their stage's cost.
 */
const MIN_SHARE_OF_WORST_SPILL = 0.01;

/** The slot time of the stages that spilled, each in proportion to how much of its output did. */
export function spillSlotMs(plan: Plan | undefined): number | undefined {
  const nodes = plan?.nodes ?? [];
  const floor = MIN_SHARE_OF_WORST_SPILL * (largest(nodes, (node) => node.spilledBytes)?.spilledBytes ?? 0);
  const costOf = ({ slotMs = 0, spilledBytes = 0, shuffledBytes = 0 }: Stage) =>
    spilledBytes > floor ? (slotMs * spilledBytes) / Math.max(spilledBytes, shuffledBytes) : 0;
  const workedShare = (node: PlanNode) => (workedSlotMs(node) ?? 0) / (node.slotMs || 1);
  return sumOf(nodes, (node) => sumOf([node.stage, ...node.folded], costOf) * workedShare(node)) || undefined;
}
