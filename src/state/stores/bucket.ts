// Stores the state in a Cloud Storage bucket.
import { Storage, type StorageOptions } from "@google-cloud/storage";
import { InputError, ServiceError, messageOf } from "../../base/errors.js";
import { SECOND } from "../../base/units.js";
import { googleOptions } from "../../google/client-options.js";
import { ConflictError, type Store, TransientError } from "./store.js";

const ROLES_HINT =
  " A cycle needs roles/storage.objectUser on the bucket. To read the state and set silences, join the Terraform module's operators.";

const statusOf = (error: unknown): unknown => (error as { code?: unknown }).code;

const isAbsent = (error: unknown) => statusOf(error) === 404 && !/bucket does not exist/i.test(messageOf(error));

function isTransient(error: unknown): boolean {
  const status = statusOf(error);
  if (typeof status !== "number") return !/credentials|invalid_grant/i.test(messageOf(error));
  return status === 408 || status === 429 || status >= 500;
}

export async function bucketStore(url: string, emulatorUrl?: string, timeoutMs = 20 * SECOND): Promise<Store> {
  const location = url.replace(/\/+$/, "");
  const [, bucketName, prefix = ""] = /^gs:\/\/([a-z0-9][a-z0-9._-]+)(?:\/(.*))?$/.exec(location) ?? [];
  if (!bucketName) throw new InputError(`The state location ${url} is not of the form gs://BUCKET/PREFIX.`);
  // The client has its own, older copy of google-auth-library, and so its own type for `authClient`.
  const options = (await googleOptions(emulatorUrl)) as StorageOptions;
  const bucket = new Storage({ ...options, timeout: timeoutMs, retryOptions: { autoRetry: false } }).bucket(bucketName);
  const start = prefix && `${prefix}/`;
  const file = (name: string, generation?: string) => bucket.file(start + name, { generation });

  /** The client's own timeout covers neither fetching a token nor a download that stalls midway. */
  function withTimeout<T>(request: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error("no answer in time")), timeoutMs);
      void request.then(resolve, reject).finally(() => clearTimeout(timer));
    });
  }

  function failure(verb: string, name: string, cause: unknown, transient = isTransient(cause)): ServiceError {
    const hint = statusOf(cause) === 403 ? ROLES_HINT : "";
    const message = `Cannot ${verb} ${location}/${name}: ${messageOf(cause).slice(0, 500)}${hint}`;
    return new (transient ? TransientError : ServiceError)(message, { cause });
  }

  return {
    location,
    local: false,
    async read(name) {
      let version: string | undefined;
      try {
        const [metadata] = await withTimeout(file(name).getMetadata());
        version = String(metadata.generation);
        const [body] = await withTimeout(file(name, version).download());
        return { body, version };
      } catch (error) {
        if (isAbsent(error) && version === undefined) return undefined;
        // If the generation is missing, the object was replaced between the two requests, so a retry can succeed.
        throw failure("read", name, error, isAbsent(error) || isTransient(error));
      }
    },
    async list(folder) {
      try {
        const [files] = await withTimeout(bucket.getFiles({ prefix: `${start}${folder}/` }));
        return files.map(({ name, metadata }) => ({
          name: name.slice(start.length),
          version: String(metadata.generation),
        }));
      } catch (error) {
        throw failure("list", folder, error);
      }
    },
    async write(name, body, ifVersion) {
      const target = file(name);
      const preconditionOpts = { ifGenerationMatch: ifVersion ?? 0 };
      try {
        await withTimeout(target.save(body, { resumable: false, timeout: timeoutMs, preconditionOpts }));
        return String(target.metadata.generation);
      } catch (error) {
        throw statusOf(error) === 412 ? new ConflictError(location, name) : failure("write", name, error);
      }
    },
    async remove(name, ifVersion) {
      try {
        await withTimeout(file(name).delete({ ifGenerationMatch: ifVersion }));
      } catch (error) {
        if (!isAbsent(error) && statusOf(error) !== 412) throw failure("delete", name, error);
      }
    },
  };
}
