// Defines the interface of a state store, and adds retries to one.
import type { z } from "zod";
import { ServiceError } from "../../base/errors.js";
import { SECOND } from "../../base/units.js";
import { type Clock, sleepUntil } from "../clock.js";

export interface Stored {
  readonly body: Buffer;
  /** Changes with each write. */
  readonly version: string;
}

/** Named objects, each written whole or not at all. Every method throws a ServiceError when the store fails. */
export interface Store {
  /** The folder or gs:// URL, for messages. */
  readonly location: string;
  /** Only processes of this machine use it. */
  readonly local: boolean;
  read(name: string): Promise<Stored | undefined>;
  /** Returns the new version. Throws a ConflictError unless the object is at `ifVersion`; undefined means absent. */
  write(name: string, body: Buffer, ifVersion: string | undefined): Promise<string>;
  /** Does nothing unless the object is at `ifVersion`. */
  remove(name: string, ifVersion: string): Promise<void>;
  /** The objects whose names start with `folder/`, each with its whole name. */
  list(folder: string): Promise<{ readonly name: string; readonly version: string }[]>;
}

/** Someone else wrote the object first. */
export class ConflictError extends ServiceError {
  constructor(location: string, name: string) {
    super(`${location}/${name} was changed by another process.`);
  }
}

/** The same request may succeed in a moment. A write that fails this way may have taken effect. */
export class TransientError extends ServiceError {}

export const jsonBody = (value: unknown): Buffer => Buffer.from(`${JSON.stringify(value)}\n`);

/** Undefined when the body is not what the schema describes. */
export function parseJson<T>(body: Buffer, schema: z.ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(body.toString()));
  } catch {
    return undefined;
  }
}

const WAITS_MS = [SECOND, 2 * SECOND, 4 * SECOND];

/** Retries transient errors, and keeps to Cloud Storage's limit of one write a second to an object. */
export function withRetries(store: Store, clock: Clock): Store {
  const writtenMs = new Map<string, number>();

  async function retry<T>(request: (again: boolean) => Promise<T>): Promise<T> {
    for (let attempt = 0; ; attempt++) {
      try {
        return await request(attempt > 0);
      } catch (error) {
        const waitMs = WAITS_MS[attempt];
        if (!(error instanceof TransientError) || waitMs === undefined) throw error;
        await clock.sleep(waitMs);
      }
    }
  }

  async function throttle<T>(name: string, request: (again: boolean) => Promise<T>): Promise<T> {
    // The last write is in the future if the clock has been set back since.
    await sleepUntil(clock, Math.min(writtenMs.get(name) ?? -Infinity, clock.nowMs()) + SECOND);
    return retry(request).finally(() => writtenMs.set(name, clock.nowMs()));
  }

  return {
    ...store,
    read: (name) => retry(() => store.read(name)),
    list: (folder) => retry(() => store.list(folder)),
    remove: (name, ifVersion) => throttle(name, () => store.remove(name, ifVersion)),
    write: (name, body, ifVersion) =>
      throttle(name, async (again) => {
        try {
          return await store.write(name, body, ifVersion);
        } catch (error) {
          // When only the answer to an earlier attempt was lost, the conflict is with our own write.
          const current = again && error instanceof ConflictError ? await store.read(name) : undefined;
          if (current?.body.equals(body)) return current.version;
          throw error;
        }
      }),
  };
}

/** For an object whose name says what it holds. If it is there already, an earlier attempt wrote it. */
export async function writeOnce(store: Store, name: string, body: Buffer): Promise<void> {
  try {
    await store.write(name, body, undefined);
  } catch (error) {
    if (!(error instanceof ConflictError) || !(await store.read(name))) throw error;
  }
}
