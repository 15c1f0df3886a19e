// Upgrades format 2 to format 3.
import { UNKNOWN_SCOPE } from "../../workloads/stubs.js";
import type { Migration, StoredMessage, StoredRecord, StoredStub } from "./stored.js";
import type { RecordV2 } from "./v2.js";

/** A message that format 1 queued does not list its findings. */
function withFindingIds(message: StoredMessage): StoredMessage {
  const { notice, findingIds } = message;
  const updates = notice.kind === "group" ? notice.updates : "groups" in notice ? notice.groups.flat() : undefined;
  return { ...message, findingIds: findingIds ?? updates?.map(({ finding }) => finding.id) };
}

export function createMigrationFromV2(): Migration {
  const scopes: string[] = [];
  const stubs: StoredStub[][] = [];

  function upgrade(record: RecordV2): StoredRecord[] {
    switch (record[0]) {
      case "read":
        scopes.push(record[1]);
        return [record];
      case "stubs":
        stubs.push(record[1]);
        return [];
      case "statement":
        Reflect.deleteProperty(record[1].identity, "migrated");
        return [record];
      case "message":
        return [["message", record[1], withFindingIds(record[2])]];
      case "end": {
        // A stub does not name its project, so that is known only if there is just one.
        const [scope = UNKNOWN_SCOPE] = scopes.length === 1 ? scopes : [];
        return [...stubs.map((some): StoredRecord => ["stubs", scope, some]), ["outbox", record[1]], ["end"]];
      }
      default:
        return [record];
    }
  }
  return (record) => upgrade(record as RecordV2);
}
