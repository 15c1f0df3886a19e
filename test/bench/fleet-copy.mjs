// Makes the state of an organization from that of one project, since reading two months of every project would take hours.
//   node fleet-copy.mjs FROM_FOLDER TO_FOLDER FLEET PROJECTS
import { hash } from "node:crypto";
import { parseConfig } from "../../dist/config/index.js";
import { decodeRecord } from "../../dist/state/format/codec.js";
import { decodeUsagePart, encodeUsagePart } from "../../dist/state/format/usage-codec.js";
import { openStore } from "../../dist/state/index.js";
import { readRecords } from "../../dist/state/objects.js";
import { readState, writeState } from "../../dist/state/state.js";
import { limitDay } from "../../dist/usage/history/limit-rows.js";
import { identify } from "../../dist/workloads/identity.js";
import { SCOPE, groupsIn, projectName } from "./fleet.mjs";

const [from, to, shape, count] = process.argv.slice(2);
const [fleet, config] = [JSON.parse(shape), parseConfig({})];
const source = await openStore(from, config);

/** One of many projects keeps fewer rows for each day. */
function withShareOfRows(record) {
  if (record[0] !== "usage-part" || !record[1].startsWith("days")) return record;
  const part = decodeUsagePart(record[2]);
  return record.with(2, encodeUsagePart({ ...part, tables: part.tables.map((one) => limitDay(one, count, config)) }));
}

const lines = [];
for (const name of Object.values((await readState(source)).commit.parts).flat())
  await readRecords((await source.read(name)).body, name, (record) =>
    lines.push(JSON.stringify(withShareOfRows(record))),
  );
const text = lines.join("\n");

/** A job of each recurring statement. */
const jobs = new Map(
  Array.from({ length: 24 }, (_, hour) => [...groupsIn(hour, fleet)])
    .flat()
    .flatMap(({ query, like, count }) => (like.destination || count > 1 ? [[query, like]] : [])),
);
const hashesIn = (project) =>
  [...jobs.values()].flatMap((job) => {
    const { fingerprint, family, unowned } = identify({ ...job, project }, config.workloadLabels);
    return [fingerprint, family, unowned];
  });
const hashes = hashesIn(fleet.project);

// The project's name is in its fingerprints. Those of one-off queries need only be new.
function copyTo(project) {
  const known = new Map(hashesIn(project).map((own, i) => [hashes[i], own]));
  return text
    .replaceAll(fleet.project, project)
    .replace(/"([\da-f]{12})"/g, (_, old) => `"${known.get(old) ?? hash("md5", project + old).slice(0, 12)}"`);
}

const { state } = await readState(source);
const { engine, feeds } = state;
const original = `${fleet.project}/${SCOPE.region}`;
for (const map of Object.values(engine)) if (map instanceof Map && map !== engine.read) map.clear();
engine.usage.parts.clear();
for (const finding of engine.ledger.openFindings()) engine.ledger.expire(finding, { reason: "not-watched" }, 0);
for (let n = 0; n < Number(count); n++) {
  const project = projectName(n);
  for (const line of copyTo(project).split("\n")) decodeRecord(state, JSON.parse(line));
  for (const map of [feeds, engine.read, engine.usage.scopes])
    map.set(
      `${project}/${SCOPE.region}`,
      JSON.parse(JSON.stringify(map.get(original)).replace(fleet.project, project)),
    );
}
for (const map of [feeds, engine.read, engine.usage.scopes]) map.delete(original);
await writeState(await openStore(to, config), state, undefined, 0);
