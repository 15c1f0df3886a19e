// Defines a sink: an open connection to a destination, which the outbox is delivered through.
import type { Notice } from "./alert.js";

/** A failure that the user has to fix. */
export type DeliveryProblem = "credentials" | "denied" | "api-disabled" | "not-found" | "revoked";

/** A reason is safe to log and to store. */
export type SendResult =
  /** `receipt` is what later messages about the same incident need, such as the id of a thread. */
  | { readonly kind: "sent"; readonly receipt?: string }
  /** Worth another try in a moment. */
  | { readonly kind: "busy"; readonly reason: string; readonly retryAfterMs?: number }
  /** The destination takes nothing, or gave no answer. Its queue waits for the next cycle. */
  | { readonly kind: "down"; readonly reason: string; readonly problem?: DeliveryProblem }
  /** The destination works, but will not take this message. The others go ahead. */
  | { readonly kind: "refused"; readonly reason: string };

export const SENT: SendResult = { kind: "sent" };

export interface Sink<N extends Notice = Notice> {
  /** The most notices in one send. */
  readonly batchSize: number;
  /** The least time between two sends. */
  readonly intervalMs: number;
  /** Ends within the sink's timeout, and never throws. `receipt` is the last one that it returned for the first notice's incident. */
  send(notices: readonly [N, ...N[]], receipt?: string): Promise<SendResult>;
  close?(): Promise<void>;
}

/** A sink that `doctor` can check. */
export interface RemoteSink<N extends Notice = Notice> extends Sink<N> {
  /** Whether a send would work, with nothing that a reader would see. */
  probe(): Promise<SendResult>;
  sendTest(): Promise<SendResult>;
}
