// Defines what `slotwatch check` returns. This is public JSON: fields may be added, never renamed.
import type { PriceBasis } from "../usage/cost.js";

export interface Change {
  readonly before: number;
  readonly after: number;
}

export interface ModelCheck {
  /** dbt's `unique_id`. */
  readonly id: string;
  readonly compared: boolean;
  /** Why it was not compared. */
  readonly reason?: string;
  /** What the change adds to 30 days. Zero within the model's usual spread, and null when it was not compared. */
  readonly usdPerMonth: number | null;
  /** What production pays for, in one build: `before` is production's, or the base's. */
  readonly build?: Change & { readonly unit: "bytes" | "slot-ms" };
  /** All the statements of the model in production today, priced as in `top`. */
  readonly production?: {
    readonly runsPerMonth: number;
    readonly usdPerMonth: number;
    readonly pricedBy: readonly PriceBasis[];
  };
  /** The rows written. Set only when they changed a lot. */
  readonly rows?: Change;
  /** What limits the estimate, or what is worth knowing where there is none. */
  readonly notes: readonly string[];
  /** The tables that pipelines build from it, as `project.dataset.table`. Those that read it directly come first. */
  readonly downstream: readonly string[];
}

export interface CheckResult {
  readonly schemaVersion: 1;
  /** The sum over the models that were compared. Negative for a saving. */
  readonly usdPerMonth: number;
  readonly comparedWith: "production" | "base";
  /** In the order of the run results. */
  readonly models: readonly ModelCheck[];
  readonly warnings: readonly string[];
}
