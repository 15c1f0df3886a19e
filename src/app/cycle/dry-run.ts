// Runs a cycle without storing or sending anything.
import { withBuiltInSlack } from "../../config/delivery.js";
import type { Config } from "../../config/schema.js";
import { localSinks } from "../../destinations/open.js";
import { calendarOf } from "../../engine/settings.js";
import type { Store, Stored } from "../../state/stores/store.js";
import { type Cycle, LEASE_NAME, NO_DESTINATION, runCycle } from "../cycle.js";
import type { CycleSummary } from "./summary.js";

export interface DryRun {
  readonly summary: CycleSummary;
  /** `text` is what a person would read. A message for a program has none. */
  readonly messages: readonly { readonly destination: string; readonly payload: object; readonly text?: string }[];
}

/**
 * Runs a cycle on the real source and state, but stores nothing, sends nothing, and does not block a real cycle. If no
 * destination is configured, it shows what a Slack channel would get.
 */
export async function dryRunCycle(given: Config, cycle: Omit<Cycle, "sinks">): Promise<DryRun> {
  const unconnected = Object.keys(given.destinations).length === 0;
  const config = unconnected ? withBuiltInSlack(given) : given;
  // A large state is committed in steps, whose parts may be read again.
  const written = new Map<string, Stored>();
  const store: Store = {
    ...cycle.store,
    read: async (name) => (name === LEASE_NAME ? undefined : (written.get(name) ?? cycle.store.read(name))),
    write(name, body) {
      written.set(name, { body, version: "unwritten" });
      return Promise.resolve("unwritten");
    },
    remove: () => Promise.resolve(),
  };
  const messages: DryRun["messages"][number][] = [];
  const calendar = calendarOf(config);
  const sinks = localSinks(config, ({ name, type }, notice) => {
    messages.push({
      destination: name,
      payload: type.render(notice, calendar),
      text: type.renderText?.(notice, calendar),
    });
  });
  const summary = await runCycle(config, { ...cycle, store, sinks });
  if (unconnected) summary.warnings.push(NO_DESTINATION);
  return { summary, messages };
}
