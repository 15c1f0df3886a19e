import { readFileSync } from "node:fs";
import { finding } from "./jobs.js";

/** The subscriber that docs/events.md shows. */
export function documentedSubscriber() {
  const [, code] = /```js\nexport ([^]*?)```/.exec(readFileSync("docs/events.md", "utf8"));
  return new Function(`return ${code}`)();
}

export const eventNotice = (id, type = "opened", overrides = {}) => ({
  kind: "event",
  event: {
    schemaVersion: 1,
    id,
    type,
    at: "2026-03-05T00:00:00.000Z",
    incidentSeverity: "critical",
    backfill: false,
    silenced: false,
    finding: finding(overrides),
  },
});
