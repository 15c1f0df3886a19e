// Answers `slotwatch check` from the stored state, or from a history of jobs.
import { formatTime } from "../base/calendar.js";
import { type Builds, checkBuild } from "../check/index.js";
import type { CheckResult } from "../check/result.js";
import { type Settings, calendarOf } from "../engine/settings.js";
import { type EngineState, readUntilMs } from "../engine/state.js";
import { createRuleRegistry } from "../rules/registry.js";
import { daysOfBill, readBills } from "../savings/bill.js";
import type { Source } from "../sources/source.js";
import type { Store } from "../state/index.js";
import { replay } from "./replay.js";
import { loadExistingState } from "./stored-state.js";

function checkIn(state: EngineState, settings: Settings, builds: Builds, more: readonly string[]): CheckResult {
  const calendar = calendarOf(settings);
  const billOf = readBills(state, daysOfBill(state, calendar, 1), settings);
  const context = { calendar, pricing: settings.pricing, billOf, nowMs: readUntilMs(state) ?? 0 };
  const result = checkBuild(builds, state, context);
  return { ...result, warnings: [...result.warnings, ...more] };
}

export async function checkAgainstState(settings: Settings, store: Store, builds: Builds): Promise<CheckResult> {
  const calendar = calendarOf(settings);
  const { engine, failingSources } = await loadExistingState(store, {
    settings,
    days: (state) => daysOfBill(state, calendar, 1),
  });
  const warnings = failingSources.map(
    ({ source, sinceMs }) =>
      `The history lacks ${source} since about ${formatTime(sinceMs, calendar)}, when cycles began to fail on it.`,
  );
  return checkIn(engine, settings, builds, warnings);
}

export async function checkAgainstJobs(
  settings: Settings,
  source: Source,
  nowMs: number,
  builds: Builds,
): Promise<CheckResult> {
  const { state } = await replay(source, { ...settings, registry: { rules: createRuleRegistry([]) } }, nowMs);
  return checkIn(state, settings, builds, source.notes().warnings);
}
