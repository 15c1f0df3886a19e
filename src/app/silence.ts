// Sets, lists and ends the silences that are stored beside the state.
import { InputError } from "../base/errors.js";
import { DAY, isoTime } from "../base/units.js";
import type { Config } from "../config/schema.js";
import type { Finding } from "../findings/finding.js";
import { isMutedBy } from "../notify/router.js";
import type { SilenceList } from "../reports/terminal/silences.js";
import { type Clock, systemClock } from "../state/clock.js";
import type { Store } from "../state/index.js";
import { type StoredSilence, allSilences, changeSilences } from "../state/silences.js";
import { findById, loadExistingState } from "./stored-state.js";

const MAX_DAYS = 366;
const MAX_REASON_LENGTH = 500;

export interface SilenceContext {
  readonly store: Store;
  /** When a new silence begins, and what decides whether one has ended. */
  readonly nowMs: number;
  readonly clock?: Clock;
}

const lastsPast = (ms: number) => (silence: StoredSilence) => Date.parse(silence.until) > ms;

/**
 * Replaces any stored silence of this id. An incident's id is stored as it is, so that it covers the findings that
 * join later. Returns the findings that it covers now.
 */
export async function addSilence(
  { id, forMs, reason }: { readonly id: string; readonly forMs: number; readonly reason: string },
  { store, nowMs, clock = systemClock }: SilenceContext,
): Promise<Finding[]> {
  if (forMs <= 0 || forMs > MAX_DAYS * DAY) {
    throw new InputError(
      `A silence lasts at most ${MAX_DAYS} days. To stop judging something for good, use ignore or overrides.`,
    );
  }
  if (reason.trim() === "" || reason.length > MAX_REASON_LENGTH) {
    throw new InputError(`Give a reason of 1 to ${MAX_REASON_LENGTH} characters, for whoever meets the finding later.`);
  }
  const findings = findById(await loadExistingState(store), id, store.location);
  const mergedInto = findings.find((finding) => finding.id === id)?.expiry?.mergedInto;
  if (mergedInto) throw new InputError(`The finding ${id} was merged into ${mergedInto}. Silence that one.`);
  if (findings.every((finding) => finding.id !== id && finding.status !== "open")) {
    throw new InputError(
      `The incident ${id} has closed, and a problem that returns is a new incident. Silence its findings by their own ids.`,
    );
  }
  const added = { id, reason: reason.trim(), createdAt: isoTime(nowMs), until: isoTime(nowMs + forMs) };
  // An --as-of in the future must not clear out silences that still apply.
  const isLive = lastsPast(Math.min(nowMs, clock.nowMs()));
  await changeSilences(store, clock, (silences) => [...silences.filter((one) => one.id !== id && isLive(one)), added]);
  return findings;
}

/** The silences that apply now, configured and stored, the first to end first. */
export async function listSilences(config: Config, { store, nowMs }: SilenceContext): Promise<SilenceList> {
  const { engine, storedSilences } = await loadExistingState(store);
  const open = engine.ledger.openFindings();
  const silences = allSilences(config, storedSilences)
    .filter(({ until }) => nowMs < until)
    .sort((a, b) => a.until - b.until)
    .map((silence, _, all) => ({
      ...silence,
      until: isoTime(silence.until),
      stored: !config.silences.some((configured) => configured === silence),
      findings: open.flatMap((one) => (isMutedBy(silence, one, all) ? { id: one.id, title: one.title } : [])),
    }));
  return { schemaVersion: 1, silences, warnings: storedSilences.damage ? [storedSilences.damage] : [] };
}

/** It needs no state, so a silence can be ended after its finding has been forgotten. */
export function endSilence(id: string, { store, clock = systemClock }: SilenceContext): Promise<void> {
  return changeSilences(store, clock, (silences) => {
    if (silences.some((one) => one.id === id)) return silences.filter((one) => one.id !== id);
    throw new InputError(
      `No silence in ${store.location} has the id ${id}. \`slotwatch silence --list\` shows their ids. ` +
        "To end a configured silence, remove it from the configuration.",
    );
  });
}
