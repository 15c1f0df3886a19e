// Builds the named figures of a finding's evidence.
import type { Unit } from "../base/units.js";
import type { Evidence } from "./finding.js";

/** Leaves out the figures that the job lacks. */
export const measures = (figures: Record<string, readonly [number | undefined, Unit]>): Evidence["measures"] =>
  Object.fromEntries(
    Object.entries(figures).flatMap(([name, [value, unit]]) =>
      value !== undefined && Number.isFinite(value) ? [[name, { value, unit }]] : [],
    ),
  );
