// Stores how far each destination's queue has been delivered.
import { z } from "zod";
import { ServiceError } from "../base/errors.js";
import type { Progress } from "../notify/outbox.js";
import { type Store, jsonBody, parseJson } from "./stores/store.js";

const progressSchema = z.object({
  doneThrough: z.int(),
  refused: z.array(z.int()),
  notBeforeMs: z.number().optional(),
  lastError: z.string().optional(),
  receipts: z.record(z.string(), z.string()).optional(),
}) satisfies z.ZodType<Progress>;

/** One destination's position in the outbox. It is stored separately, and is small enough to write after every send. */
export interface DeliveryCursor {
  /** As last saved. */
  progress: Progress;
  save(progress: Progress): Promise<void>;
}

export async function readProgress(store: Store, destination: string): Promise<DeliveryCursor> {
  const name = `cursors/${destination}.json`;
  const stored = await store.read(name);
  const progress = stored ? parseJson(stored.body, progressSchema) : { doneThrough: 0, refused: [] };
  if (!progress) {
    throw new ServiceError(
      `${store.location}/${name} is damaged. Delete it to go on; ${destination} may get the last cycle's messages again.`,
    );
  }
  let version = stored?.version;
  const cursor: DeliveryCursor = {
    progress,
    async save(next) {
      version = await store.write(name, jsonBody(next), version);
      cursor.progress = next;
    },
  };
  return cursor;
}
