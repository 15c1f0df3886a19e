// Stores the state in a local folder.
import type { BigIntStats } from "node:fs";
import { mkdir, open, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import pRetry from "p-retry";
import { lock } from "proper-lockfile";
import { ServiceError, messageOf } from "../../base/errors.js";
import { ConflictError, type Store } from "./store.js";

const versionOf = ({ ino, mtimeNs, size }: BigIntStats) => `${ino}-${mtimeNs}-${size}`;

function unlessAbsent(error: unknown): undefined {
  if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
}

async function versionAt(path: string): Promise<string | undefined> {
  return stat(path, { bigint: true }).then(versionOf, unlessAbsent);
}

/** Runs `change` under a file lock. It retries long enough for the lock of a killed process to expire. */
async function locked<T>(path: string, change: () => Promise<T>): Promise<T> {
  await mkdir(dirname(path), { recursive: true });
  // The library's own retries would also repeat an error that cannot pass, such as a read-only folder.
  const unlock = await pRetry(() => lock(path, { realpath: false, stale: 10_000 }), {
    retries: 300,
    factor: 1,
    minTimeout: 50,
    shouldRetry: ({ error }) => (error as NodeJS.ErrnoException).code === "ELOCKED",
  });
  return change().finally(unlock);
}

export function folderStore(folder: string): Store {
  const failed = (error: unknown): never => {
    if (error instanceof ServiceError) throw error;
    throw new ServiceError(`Cannot use the state folder ${folder}: ${messageOf(error)}`, { cause: error });
  };

  async function read(path: string) {
    const file = await open(path).catch(unlessAbsent);
    try {
      return file && { version: versionOf(await file.stat({ bigint: true })), body: await file.readFile() };
    } finally {
      await file?.close();
    }
  }

  async function list(within: string) {
    const entries = (await readdir(join(folder, within), { withFileTypes: true }).catch(unlessAbsent)) ?? [];
    const names = entries.flatMap((entry) => (entry.isFile() ? `${within}/${entry.name}` : []));
    const versions = await Promise.all(names.map((name) => versionAt(join(folder, name))));
    return names.flatMap((name, i) => (versions[i] ? { name, version: versions[i] } : []));
  }

  return {
    location: folder,
    local: true,
    read: (name) => read(join(folder, name)).catch(failed),
    list: (within) => list(within).catch(failed),
    write(name, body, ifVersion) {
      const path = join(folder, name);
      return locked(path, async () => {
        if ((await versionAt(path)) !== ifVersion) throw new ConflictError(folder, name);
        await writeFile(`${path}.new`, body, { flush: true });
        await rename(`${path}.new`, path);
        return versionOf(await stat(path, { bigint: true }));
      }).catch(failed);
    },
    remove(name, ifVersion) {
      const path = join(folder, name);
      return locked(path, async () => {
        if ((await versionAt(path)) === ifVersion) await rm(path);
      }).catch(failed);
    },
  };
}
