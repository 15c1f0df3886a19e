// Defines a suppression: a named reason not to report something that a tracker saw.

export interface Suppression {
  /** A hyphenated name, which the rule's page lists. */
  readonly name: string;
  /** What was seen: `model.shop.orders uses 3.1x the slot time since Tue 14 Apr`. */
  readonly title: string;
  /** Why it is not reported, in a sentence. */
  readonly reason: string;
}

export type SuppressionReason = Omit<Suppression, "title">;
