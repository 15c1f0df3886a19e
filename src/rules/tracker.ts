// The tracker contract: given a subject and its previous state, say whether a problem is present, recovered or unknown.
import { z } from "zod";
import type { Calendar } from "../base/calendar.js";
import type { ChartData } from "../findings/chart-data.js";
import type { Finding, Impact, Severity } from "../findings/finding.js";
import type { FindingDraft, LedgerEntry, Observation } from "../findings/ledger.js";
import type { Ending } from "../findings/resolution.js";
import type { Suppression, SuppressionReason } from "../findings/suppression.js";
import type { Pools } from "../usage/pools.js";
import type { Pricing } from "../usage/prices.js";

type RequiredFields = "title" | "summary" | "evidence" | "impact" | "fixes" | "lastSeenAt";

/** The text and figures of a finding. The engine fills in what is left out, and takes the severity from the impact. */
export type ProblemReport = Pick<Finding, RequiredFields> & Partial<Omit<FindingDraft, "rule" | RequiredFields>>;

interface Notes<State> {
  /** Left out, the previous state stays. State is stored with a finding, so there is none before one opens. */
  readonly state?: State;
  readonly chart?: ChartData;
  /** Something that looked like the problem, and why it is not reported. */
  readonly suppressed?: Suppression;
}

export interface Present<State = never> extends Notes<State>, Pick<Observation, "size"> {
  readonly kind: "present";
  readonly report: ProblemReport;
}

export type Assessment<State = never> =
  /** Opens the finding, or updates it. */
  | Present<State>
  /** Resolves the finding, if it is open. */
  | (Notes<State> & { readonly kind: "recovered"; readonly resolution: Ending })
  /** Closes the open finding, because the finding with this id now reports the same problem. */
  | (Notes<State> & { readonly kind: "merged"; readonly into: string })
  /** Leaves the finding as it is. This is also the answer when there is no finding and nothing is wrong. */
  | (Notes<State> & { readonly kind: "unknown" });

export const UNKNOWN: Assessment = { kind: "unknown" };

/** The answer for a problem that would have been reported, but for this reason. */
export const suppress = ({ report: { title } }: Present<unknown>, reason: SuppressionReason): Assessment => ({
  kind: "unknown",
  suppressed: { ...reason, title },
});

/** The rule's finding on the subject, open or closed in the last five weeks, with the tracker's state. */
export type Previous<State = unknown> = LedgerEntry & { readonly state?: State };

export interface TrackerContext<Options> {
  readonly options: Options;
  readonly nowMs: number;
  readonly calendar: Calendar;
  readonly pricing: Pricing;
  /** From when the configuration's `baselines` accept the subject's cost as normal. Zero if they do not. */
  readonly acceptedSinceMs: number;
  /** The rules that say they explain this rule and have an open finding on the subject. */
  openCauses(): string[];
  /** The findings of all the rules that explain this one, on any subject, open or lately closed. */
  readonly explainers: () => Finding[];
  readonly pools: Pools;
  /** The severity that a finding with this impact would get on the subject. */
  severityOf(impact: Impact): Severity;
}

export interface Tracker<Tracked, Options, State = unknown> {
  /** Also asked when its subject had no job in a batch, if its finding is open or the subject's last job failed. */
  readonly asksWhenIdle?: boolean;
  /** What it remembers between batches. That is stored as JSON, so a released rule may only add optional fields. */
  readonly state?: z.ZodType<State>;
  assess(
    tracked: Tracked,
    previous: Previous<State> | undefined,
    context: TrackerContext<Options>,
  ): Assessment<NoInfer<State>>;
}
