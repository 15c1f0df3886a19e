// The types of format 2, where it differs from the current one. Only the migrations use them.
import type { StoredRecord, StoredStub } from "./stored.js";

export type RecordV2 =
  | Exclude<StoredRecord, { 0: "commit" | "stubs" | "outbox" | "end" }>
  | [kind: "stubs", StoredStub[]]
  | [kind: "end", lastSeq: number];
