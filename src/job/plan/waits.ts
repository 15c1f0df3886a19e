// Works out how long the stages of a plan waited for slots.
import { largest } from "../../base/statistics.js";
import type { PlanNode } from "./graph.js";

/**
 * A stage's wait also counts time before its inputs were ready, which no free slot would have saved. Nor can its
 * workers have waited for the time that they worked.
 */
export function waitOf({ stage, inputs, ownMs, earlyMs }: PlanNode): number {
  const { waitMsAvg = 0, readMsAvg = 0, computeMsAvg = 0, writeMsAvg = 0, endMs } = stage;
  if (endMs === undefined) return Math.max(0, waitMsAvg - (largest(inputs, (input) => input.ownMs)?.ownMs ?? 0));
  return Math.max(0, Math.min(waitMsAvg - earlyMs, ownMs - readMsAvg - computeMsAvg - writeMsAvg));
}
