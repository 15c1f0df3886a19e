import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { CRC32C } from "@google-cloud/storage";

function crc32c(body) {
  const crc = new CRC32C();
  crc.update(body);
  return crc.toString();
}

/** The second part of a multipart upload. */
function mediaOf(request, body) {
  const boundary = `--${/boundary=(.*)/.exec(request.headers["content-type"])[1]}`;
  const start = body.indexOf("\r\n\r\n", body.indexOf(boundary, boundary.length)) + 4;
  return body.subarray(start, body.lastIndexOf(`\r\n${boundary}`));
}

/**
 * One bucket of Cloud Storage's JSON API, with generations and preconditions. Each fault given to `fail` answers one
 * request, unless it has `times`: `{ status, method?, afterWrite? }` or `{ hang: true, method? }`.
 */
export async function startStorage(bucket = "acme-slotwatch") {
  let faults = [];
  let lastGeneration = 1_700_000_000_000_000;
  const server = createServer(async (request, response) => {
    const { method } = request;
    const { pathname, searchParams: query } = new URL(request.url, storage.url);
    const body = await buffer(request);
    const json = (status, value) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
    const error = (code, message) => json(code, { error: { code, message, errors: [{ message }] } });

    const fault = faults[0] && (faults[0].method ?? method) === method ? faults[0] : {};
    if (--fault.times <= 0) faults.shift();
    if (fault.hang) return;
    if (fault.status && !fault.afterWrite) return error(fault.status, "Injected.");

    const [, inBucket, encoded] = /\/b\/([^/]+)\/o(?:\/(.*))?$/.exec(pathname) ?? [];
    if (inBucket !== bucket) return error(404, "The specified bucket does not exist.");
    const name = encoded ? decodeURIComponent(encoded) : query.get("name");
    const object = storage.objects.get(name);
    const describe = ({ body, generation }, name) => ({
      name,
      bucket,
      generation,
      size: `${body.length}`,
      crc32c: crc32c(body),
    });
    if (method === "GET" && !encoded) {
      // Two objects a page, so that paging is used.
      const names = [...storage.objects.keys()].filter((one) => one.startsWith(query.get("prefix"))).sort();
      const [first, second, nextPageToken] = names.filter((one) => one >= (query.get("pageToken") ?? ""));
      const items = [first, second].flatMap((one) => (one ? describe(storage.objects.get(one), one) : []));
      return json(200, { items, nextPageToken });
    }
    const condition = query.get("ifGenerationMatch");
    if (method !== "POST" && (!object || (query.get("generation") ?? object.generation) !== object.generation)) {
      return error(404, `No such object: ${bucket}/${name}`);
    }
    if (condition !== null && condition !== (object?.generation ?? "0"))
      return error(412, "A precondition did not hold.");
    if (method === "POST") {
      const written = { body: mediaOf(request, body), generation: `${++lastGeneration}` };
      storage.objects.set(name, written);
      return fault.afterWrite ? error(fault.status, "Injected.") : json(200, describe(written, name));
    }
    if (method === "DELETE") {
      storage.objects.delete(name);
      return response.writeHead(204).end();
    }
    if (query.get("alt") !== "media") return json(200, describe(object, name));
    const headers = { "x-goog-hash": `crc32c=${crc32c(object.body)}`, "x-goog-stored-content-encoding": "identity" };
    response.writeHead(200, headers).end(object.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const storage = {
    url: `http://127.0.0.1:${server.address().port}`,
    location: `gs://${bucket}/state`,
    /** `{ body, generation }` by name. */
    objects: new Map(),
    /** With no fault, it works again. */
    fail(...more) {
      faults = more.map((fault) => ({ times: 1, ...fault }));
    },
    async stop() {
      server.close().closeAllConnections();
    },
  };
  return storage;
}
