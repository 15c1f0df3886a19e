// Defines all that a cycle stores.
import { type EngineState, emptyState } from "../engine/state.js";
import type { CostLog } from "../notify/daily-cost.js";
import { type Outbox, emptyOutbox } from "../notify/outbox.js";
import type { NotificationLog } from "../notify/record.js";
import type { FeedHealth } from "../notify/source-health.js";
import type { SavingsLog } from "../savings/log.js";
import type { Cursor, FoundScopes } from "../sources/source.js";
import type { Located } from "../workloads/scope.js";

export interface FeedState extends FeedHealth {
  cursor?: Cursor;
  /** Its first read has reached the present. Until then it is backfilling. */
  caughtUp: boolean;
  /** An organization or a folder has an entry too, with this in place of a cursor. */
  found?: FoundScopes;
}

/** All that is committed together. */
export interface State {
  readonly engine: EngineState;
  readonly feeds: Map<string, FeedState>;
  readonly notificationLog: NotificationLog;
  readonly costLog: CostLog;
  readonly outbox: Outbox;
  readonly savingsLog: SavingsLog;
  /** The parts that are held compressed, by their key. The engine may read them, and must not change them. */
  readonly compressed: Map<string, Located>;
}

export const newState = (): State => ({
  engine: emptyState(),
  feeds: new Map(),
  notificationLog: new Map(),
  costLog: new Map(),
  outbox: emptyOutbox(),
  savingsLog: { day: 0, savings: [] },
  compressed: new Map(),
});
