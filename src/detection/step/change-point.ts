// Defines what the step detector finds: a rise that has lasted.
import type { Baseline } from "./baseline.js";
import type { Point } from "./series.js";

export interface ChangePoint<P extends Point> {
  /** The index of the first point of the rise. */
  readonly onset: number;
  readonly baseline: Baseline;
  /** The points that the baseline was fitted to. */
  readonly before: readonly P[];
  /** The points that show the rise. */
  readonly after: readonly P[];
  /** The logarithm of the rise. */
  readonly shift: number;
  /** Set when only this share of the points since the onset rose. `after` and `shift` are then those of that share. */
  readonly share?: number;
  /** Set for steady growth, which has no true onset: the share by which the series grows in a day. */
  readonly dailyGrowth?: number;
  /** There is evidence besides the numbers: a known change at the onset, or a last point that is a lower bound. */
  readonly corroborated: boolean;
}
