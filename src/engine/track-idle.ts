// Asks the rules that want it about subjects that had no job in the batch, since a stop can be a fix or a failure.
import { DAY } from "../base/units.js";
import { stoppedAtMs } from "../detection/schedule.js";
import { workloadOf } from "../workloads/workload.js";
import type { Covers } from "./batch.js";
import type { BatchContext } from "./context.js";
import type { VersionsById } from "./link-versions.js";
import { trackWithRule } from "./track.js";

/** After this long, a failure that was never reported is no longer worth asking about. */
const MAX_IDLE_MS = 2 * DAY;

function* findIdleIds({ state, nowMs }: BatchContext, covers: Covers): Iterable<string> {
  for (const { workload } of state.ledger.openFindings()) if (covers(workload)) yield workload.id;
  for (const { identity, workloadId, lastMs, history } of state.statements.values()) {
    if (nowMs - lastMs >= MAX_IDLE_MS || !covers(identity)) continue;
    if (history.outcomes.failures ?? history.hours.at(-1)?.failures) yield workloadId;
  }
}

export function trackIdleSubjects(context: BatchContext, versionsById: VersionsById, covers: Covers): void {
  const { state, calendar, pools, asked } = context;
  const rules = context.rules.filter((rule) => rule.kind !== "job" && rule.asksWhenIdle);
  for (const id of new Set(findIdleIds(context, covers))) {
    if (asked.has(id)) continue;
    const versions = versionsById.get(id);
    const workload = versions && workloadOf(versions, calendar);
    for (const rule of rules) {
      const entry = state.ledger.find(rule.id, id);
      const open = entry?.finding.status === "open" ? entry : undefined;
      if (rule.kind === "workload" && workload && (open ?? workload.failures())) {
        const expiresMs = () => stoppedAtMs(workload.latest.lastMs, workload.schedule);
        trackWithRule(
          context,
          rule,
          { ref: workload.ref(), expiresMs, isDevelopment: () => workload.isDevelopment() },
          workload,
        );
      }
      const pool = rule.kind === "pool" && open && pools.get(id);
      if (pool) trackWithRule(context, rule, { ref: pool.ref, expiresMs: () => open.expiresMs }, pool);
    }
  }
}
