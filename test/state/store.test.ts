import { randomBytes } from "node:crypto";
import { chmod, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { InputError, ServiceError } from "../../src/base/errors.js";
import { openStore, probeStore } from "../../src/state/index.js";
import { bucketStore } from "../../src/state/stores/bucket.js";
import { folderStore } from "../../src/state/stores/folder.js";
import { ConflictError, withRetries } from "../../src/state/stores/store.js";
import { virtualClock } from "../rig/cycle.js";
import { startStorage } from "../rig/storage.js";

let folder, storage;
beforeEach(async () => {
  folder = await mkdtemp(join(tmpdir(), "slotwatch-store-"));
  storage = await startStorage();
});
afterEach(() => Promise.all([rm(folder, { recursive: true }), storage.stop()]));

const body = (text) => Buffer.from(text);
const bucket = async (clock = virtualClock(), timeoutMs?) =>
  withRetries(await bucketStore(storage.location, storage.url, timeoutMs), clock);

describe.each([
  ["a folder", async () => folderStore(join(folder, "state"))],
  ["a bucket", bucket],
])("%s", (_, open) => {
  test("gives back the bytes and the version that were written", async () => {
    const store = await open();
    expect(await store.read("a/b")).toBeUndefined();
    const bytes = randomBytes(300_000);
    const version = await store.write("a/b", bytes, undefined);
    const stored = await store.read("a/b");
    expect([stored.version, stored.body.equals(bytes)]).toEqual([version, true]);
  });

  test("writes and removes only at the version given", async () => {
    const store = await open();
    const first = await store.write("x", body("1"), undefined);
    await expect(store.write("x", body("2"), undefined)).rejects.toThrow(ConflictError);
    const second = await store.write("x", body("3"), first);
    await expect(store.write("x", body("4"), first)).rejects.toThrow(ConflictError);
    await store.remove("x", first);
    expect(await store.read("x")).toEqual({ body: body("3"), version: second });
    await store.remove("x", second);
    expect(await store.read("x")).toBeUndefined();
  });

  test("lists the objects of one folder, with their versions", async () => {
    const store = await open();
    expect(await store.list("parts")).toEqual([]);
    const written = [];
    for (const name of ["parts/a", "parts/b", "parts/c", "parts.json", "other/a"]) {
      written.push({ name, version: await store.write(name, body(name), undefined) });
    }
    expect(await store.list("parts")).toEqual(written.slice(0, 3));
  });

  test("lets one of several racing writers win", async () => {
    const version = await (await open()).write("x", body("start"), undefined);
    const results = await Promise.allSettled(
      ["a", "b", "c", "d"].map(async (text) => (await open()).write("x", body(text), version)),
    );
    expect(results.map((result) => result.reason?.constructor.name ?? "won").sort()).toEqual([
      ...Array(3).fill("ConflictError"),
      "won",
    ]);
  });
});

describe("a bucket", () => {
  test("is retried through 429, 5xx and silence", async () => {
    const store = await bucket(virtualClock(), 1500);
    storage.fail({ status: 429 }, { status: 503 }, { hang: true });
    await store.write("x", body("1"), undefined);
    expect(storage.objects.get("state/x").body).toEqual(body("1"));
  });

  test("knows its own write when only the answer was lost", async () => {
    const store = await bucket();
    storage.fail({ status: 503, method: "POST", afterWrite: true });
    expect(await store.write("x", body("1"), undefined)).toBe(storage.objects.get("state/x").generation);
  });

  test("takes one write a second to an object, and others at once", async () => {
    const clock = virtualClock(0);
    const store = await bucket(clock);
    const version = await store.write("x", body("1"), undefined);
    await store.write("y", body("1"), undefined);
    expect(clock.nowMs()).toBe(0);
    await store.write("x", body("2"), version);
    expect(clock.nowMs()).toBe(1000);
  });

  test("that refuses access names the role, and is not asked again", async () => {
    storage.fail({ status: 403 });
    await expect((await bucket()).read("x")).rejects.toThrow(
      /gs:\/\/acme-slotwatch\/state\/x.*roles\/storage.objectUser/,
    );
  });

  test("that does not exist is not taken for an empty one", async () => {
    const store = await openStore("gs://no-such-bucket", { emulators: { storage: storage.url } });
    await expect(store.read("x")).rejects.toThrow(/bucket does not exist/);
  });
});

test("a probe leaves nothing behind", async () => {
  await probeStore(folderStore(folder));
  expect(await readdir(folder)).toEqual([]);
});

test("a file in the folder's place is a failure of the store", async () => {
  await writeFile(join(folder, "file"), "");
  await expect(folderStore(join(folder, "file")).write("x", body("1"), undefined)).rejects.toThrow(ServiceError);
});

test.each(["s3://bucket/state", "gs:/bucket", "gs://", "gs://Bad Name/x", ""])(
  "%j is no location",
  async (location) => {
    await expect(openStore(location, { emulators: { storage: storage.url } })).rejects.toThrow(InputError);
  },
);

test("a read-only folder fails without a retry", async () => {
  await chmod(folder, 0o555);
  // Root may write anywhere.
  const isRoot = process.geteuid() === 0;
  if (isRoot) process.seteuid(65534);
  // No timer fires now, so a retry would never end.
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const error = await folderStore(folder)
    .write("x", body("1"), undefined)
    .catch((error) => error);
  vi.useRealTimers();
  if (isRoot) process.seteuid(0);
  expect(error).toBeInstanceOf(ServiceError);
  expect(error.message).toMatch(/Cannot use the state folder .*EACCES/);
});
