// Gives one identity to statements that differ only in volatile tokens, such as a random suffix or a numbered alias.
import { append } from "../../base/collections.js";
import { DAY, HOUR } from "../../base/units.js";
import type { Origin } from "../accounts.js";
import { type Catalog, SHORT_RETENTION_MS } from "../catalog.js";
import { REPLACEABLE_MS } from "../history/history.js";
import type { HourSummary } from "../hour-summary.js";
import type { Identity } from "../identity.js";
import type { Scope } from "../scope.js";
import { findStub } from "../stubs.js";
import { mergeSameHours } from "./merge-hours.js";
import {
  RETURN_MS,
  type Template,
  WATCHED_VARIANTS,
  addVariant,
  diffTokens,
  learn,
  stableTokens,
  volatileIn,
} from "./template.js";
import { type Tokens, findTemporarySuffixes, generalise, patternInput, patternOf, readTokens } from "./tokens.js";

export interface TemplateCatalog extends Catalog {
  /** By the `key` of their tokens. */
  readonly templates: Map<string, Template>;
}

export interface ResolvedBatch {
  readonly summaries: readonly HourSummary[];
  /** By the fingerprint of a volatile statement: its variants, oldest first, that were stored on their own before this was known. */
  readonly earlier: ReadonlyMap<string, readonly string[]>;
}

/** A statement that has come back on a later day is not generated, and keeps its fingerprint whatever is learned. */
function isEstablished({ statements }: Catalog, fingerprint: string): boolean {
  const statement = statements.get(fingerprint);
  return statement !== undefined && statement.lastMs - statement.firstMs >= RETURN_MS;
}

/** Whether this hour was stored under this fingerprint, before anything was learned about it. */
function wasStored({ statements, stubs }: Catalog, { identity, hourMs }: HourSummary): boolean {
  const statement = statements.get(identity.fingerprint);
  if (statement) return statement.firstMs < hourMs + HOUR && statement.lastMs >= hourMs;
  return (findStub(stubs, identity, identity.fingerprint)?.[2] ?? -Infinity) * HOUR >= hourMs;
}

/** A temporary table's suffix needs no learning when earlier runs of the statement had theirs masked. */
function findMaskedTwin(catalog: Catalog, identity: Identity, tokens: Tokens, hourMs: number): Identity | undefined {
  const positions = catalog.statements.has(identity.fingerprint) ? [] : findTemporarySuffixes(tokens);
  if (positions.length === 0) return undefined;
  const twin = generalise(identity, tokens, positions);
  const firstMs = catalog.statements.get(twin.fingerprint)?.firstMs;
  return (firstMs === undefined ? findStub(catalog.stubs, twin, twin.fingerprint) : firstMs < hourMs)
    ? twin
    : undefined;
}

/** A task that has just gained its labels keeps what was learned without them, unless its own statements recur. */
function findPositions({ templates }: TemplateCatalog, { key, unownedKey }: Tokens, hourMs: number) {
  const own = templates.get(key);
  const positions = own && volatileIn(own, hourMs);
  const unowned = positions || !unownedKey ? undefined : templates.get(unownedKey);
  return unowned && !own?.variants.some(({ recurred }) => recurred) ? volatileIn(unowned, hourMs) : positions;
}

function findStable(catalog: TemplateCatalog, identity: Identity, tokens: Tokens, hourMs: number) {
  const positions = findPositions(catalog, tokens, hourMs);
  const valuesAt = (position: number) =>
    catalog.templates.get(tokens.key)?.variants.flatMap(({ changed }) => changed?.[position] ?? []) ?? [];
  return positions
    ? generalise(identity, tokens, positions, valuesAt)
    : findMaskedTwin(catalog, identity, tokens, hourMs);
}

/** The identity under which a job that is still running will be stored. */
export function resolveIdentity(catalog: TemplateCatalog, identity: Identity): Identity {
  const tokens = isEstablished(catalog, identity.fingerprint) ? undefined : readTokens(identity);
  return (tokens && findStable(catalog, identity, tokens, Infinity)) ?? identity;
}

const LONG_RETENTION_MS = 40 * DAY;

/** Most queries never come again in any form, so a cheap one is remembered only until the next night has passed. */
function retentionMs({ variants, learned }: Template, { identity, totals }: HourSummary): number {
  if (learned) return LONG_RETENTION_MS;
  const notable = variants.length > 1 || identity.scheduled || totals.slotMs >= HOUR;
  return notable ? SHORT_RETENTION_MS : DAY + 2 * HOUR;
}

function observe({ templates }: TemplateCatalog, summary: HourSummary, tokens: Tokens, isStored: boolean): Template {
  const { key, values, hasLists } = tokens;
  const { identity, hourMs, firstEndMs: firstMs, lastEndMs } = summary;
  const { project, region, fingerprint, principal, tool, writes } = identity;
  let template = templates.get(key);
  const isStale = ({ forgetMs, learned, variants }: Template) =>
    hourMs > forgetMs || (!learned && hourMs - (variants[0]?.firstMs ?? 0) > LONG_RETENTION_MS);
  if (!template || isStale(template)) {
    templates.set(key, (template = { project, region, lastHourMs: hourMs, forgetMs: 0, variants: [] }));
  }
  addVariant(template, {
    fingerprint,
    firstMs,
    principal,
    lastMs: lastEndMs,
    values,
    isLikelyOneOff: !writes,
    isStored,
  });
  if (!isStored) learn(template, hourMs, { hasTool: tool !== undefined, hasLists });
  template.forgetMs = Math.max(template.forgetMs, lastEndMs + retentionMs(template, summary));
  if (template.variants.length === 1 && template.variants[0]?.recurred) templates.delete(key);
  return template;
}

/** Marks and returns the variants that are this statement and have not yet joined it. */
function takeVariants(template: Template, { values }: Tokens): string[] {
  const { variants, learned } = template;
  const waiting = variants.filter(({ joined, recurred }) => !joined && !recurred);
  if (!learned || waiting.length === 0) return [];
  const own = stableTokens(diffTokens(template, values), learned.positions);
  const isOwn = ({ changed }: (typeof variants)[number]) => stableTokens(changed, learned.positions) === own;
  // A variant whose tokens were not kept joins only if there is no other statement that it could be.
  const taken = waiting.filter((variant) => (variant.changed ? isOwn(variant) : variants.slice(1).every(isOwn)));
  for (const variant of taken) variant.joined = true;
  template.variants = variants.filter(({ joined }, index) => index < WATCHED_VARIANTS || !joined);
  return taken.map(({ fingerprint }) => fingerprint);
}

/** From this many variants in an hour, it pays to have the source group them. */
const BUSY_VARIANTS = 4;
const MAX_PATTERNS = 50;

/** Learns from a batch, and merges the hours of the statements that are known to be one. */
export function resolveVolatile(catalog: TemplateCatalog, batch: readonly HourSummary[]): ResolvedBatch {
  const earlier = new Map<string, [string, ...string[]]>();
  /** Of the statements that are likely to come again in this batch. */
  const read = new Map<string, Tokens>();
  const counts = new Map<string, number>();
  const summaries = batch.map((summary) => {
    const { identity, hourMs } = summary;
    if (summary.unaudited || isEstablished(catalog, identity.fingerprint)) return summary;
    const tokens = read.get(identity.fingerprint) ?? readTokens(identity);
    if (!tokens) return summary;
    if (summary.runs > 1) read.set(identity.fingerprint, tokens);
    const isStored = wasStored(catalog, summary);
    const template = observe(catalog, summary, tokens, isStored);
    const stable = isStored ? undefined : findStable(catalog, identity, tokens, hourMs);
    if (!stable) return summary;
    const { fingerprint } = stable;
    for (const variant of takeVariants(template, tokens))
      if (variant !== fingerprint) append(earlier, fingerprint, variant);

    const count = (counts.get(`${fingerprint} ${hourMs}`) ?? 0) + 1;
    counts.set(`${fingerprint} ${hourMs}`, count);
    const { learned } = template;
    if (
      learned &&
      hourMs >= learned.sinceMs &&
      count === BUSY_VARIANTS &&
      Object.keys(learned.patterns).length < MAX_PATTERNS
    ) {
      const pattern = patternOf(tokens, learned.positions);
      if (pattern) learned.patterns[fingerprint] = pattern;
    }
    return { ...summary, identity: stable };
  });
  if (counts.size === 0) return { summaries, earlier };
  return { summaries: mergeSameHours(summaries), earlier };
}

export function forgetTemplates(
  { templates }: TemplateCatalog,
  atMs: number,
  covers: (where: Origin) => boolean,
): void {
  for (const [key, template] of templates) if (template.forgetMs < atMs && covers(template)) templates.delete(key);
}

/** RE2 compiles the patterns as one expression, and falls back to its slow engine at about 30,000 characters. */
const MAX_PATTERN_CHARACTERS = 20_000 - 3 * MAX_PATTERNS;

const isIn = (scope: Scope, { project, region }: Origin) => project === scope.project && region === scope.region;

/** Whether a pattern also fits a statement that is not volatile, which the source must keep apart. */
function fitsEstablished(catalog: Catalog, scope: Scope, fingerprint: string, pattern: string): boolean {
  const expression = new RegExp(pattern);
  const own = catalog.statements.get(fingerprint)?.identity;
  // Normalising every text would be slow, and one that fits has the same words wherever they are not volatile.
  const words = own?.text?.match(/[A-Za-z_]{3,}/g) ?? [];
  return [...catalog.statements.values()].some(
    ({ identity }) =>
      identity !== own &&
      isIn(scope, identity) &&
      isEstablished(catalog, identity.fingerprint) &&
      words.every((word) => identity.text?.includes(word)) &&
      expression.test(patternInput(identity)),
  );
}

/**
 * The patterns by which a source may group jobs, so that it returns a few rows for a volatile statement and not one
 * for each job. A pattern is withheld while an hour from before it was learned can still be read again.
 */
export function listVolatilePatterns(catalog: TemplateCatalog, scope: Scope): string[] {
  const patterns: string[] = [];
  let characters = 0;
  for (const template of catalog.templates.values()) {
    const { learned, lastHourMs } = template;
    if (!learned || !isIn(scope, template) || lastHourMs - learned.sinceMs <= REPLACEABLE_MS) continue;
    for (const [fingerprint, pattern] of Object.entries(learned.patterns)) {
      if (patterns.length === MAX_PATTERNS || characters + pattern.length > MAX_PATTERN_CHARACTERS) continue;
      if (fitsEstablished(catalog, scope, fingerprint, pattern)) continue;
      patterns.push(pattern);
      characters += pattern.length;
    }
  }
  return patterns;
}
