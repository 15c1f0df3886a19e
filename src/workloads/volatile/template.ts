// Learns which tokens are volatile from statements that differ only in their tokens: those whose values never return.
import { groupBy } from "../../base/collections.js";
import { DAY, HOUR } from "../../base/units.js";

/** One statement of a template. */
export interface Variant {
  readonly fingerprint: string;
  readonly firstMs: number;
  readonly principal?: string;
  /** Its tokens, by position, where they differ from the template's `reference`. Absent if they were not kept. */
  readonly changed?: Readonly<Record<number, string>>;
  /** The positions whose values came back on a later day. */
  returned?: number[];
  /** The whole statement ran again on a later day. */
  recurred?: boolean;
  /** Its runs and findings have moved to the statement with the volatile tokens masked. */
  joined?: boolean;
}

/** The recent statements of one owner that are the same apart from their tokens. */
export interface Template {
  readonly project?: string;
  readonly region?: string;
  lastHourMs: number;
  forgetMs: number;
  /** The tokens of the first variant that had them kept, joined by spaces. */
  reference?: string;
  /** Oldest first. */
  variants: Variant[];
  learned?: {
    readonly sinceMs: number;
    positions: readonly number[];
    /** For the statements that have many variants in an hour: the pattern of each, by its fingerprint. */
    readonly patterns: Record<string, string>;
  };
  /** What was learned before it proved wrong. An hour of that time that is read again is stored as it was then. */
  former?: { readonly sinceMs: number; readonly untilMs: number; readonly positions: readonly number[] };
}

/** A value that is seen again sooner than this may belong to the same run of a pipeline, or to its retry. */
export const RETURN_MS = 20 * HOUR;
const MIN_VARIANTS = 4;
/** Two nights, so that whatever runs daily has had its chance to come back. */
const MIN_SPAN_MS = 44 * HOUR;
const MAX_VARIANTS = 300;
/** After learning, this many are still watched. If they come back, as weekly tenants do, the lesson is dropped. */
export const WATCHED_VARIANTS = 20;
/** A short counter can repeat by chance. */
const MAX_RETURNING_SHARE = 0.2;

export function diffTokens({ reference = "" }: Template, values: readonly string[]): Record<number, string> {
  const usual = reference.split(" ");
  return Object.fromEntries([...values.entries()].filter(([position, value]) => value !== usual[position]));
}

/** What one hour of a statement shows. */
export interface Observation extends Pick<Variant, "fingerprint" | "firstMs" | "principal"> {
  readonly lastMs: number;
  readonly values: readonly string[];
  /** A query that writes no table. Most never get a second variant, so the first one's tokens are not kept. */
  readonly isLikelyOneOff: boolean;
  /** The hour has been stored under the statement's own fingerprint before. */
  readonly isStored: boolean;
}

/** Notes one hour of a statement. Noting it again changes nothing. */
export function addVariant(template: Template, observation: Observation): void {
  const { lastMs, values, isLikelyOneOff, isStored, ...variant } = observation;
  const { variants, learned } = template;
  const known = variants.find(({ fingerprint }) => fingerprint === variant.fingerprint);
  if (known && lastMs - known.firstMs >= RETURN_MS) known.recurred = true;
  if (variants.length === 0 && isLikelyOneOff) variants.push(variant);
  if (variants.length === 1 && variants[0]?.fingerprint === variant.fingerprint) return;
  template.reference ??= values.join(" ");
  for (const other of variants) {
    if (lastMs - other.firstMs < RETURN_MS) break;
    // Going through the keys of `changed` would turn each position into text and back, which takes ten times as long.
    for (let position = 0; position < values.length; position++) {
      if (other.changed?.[position] !== values[position] || other.returned?.includes(position)) continue;
      (other.returned ??= []).push(position);
    }
  }
  const joined = learned && !isStored ? true : undefined;
  if (known || variants.length >= (joined ? WATCHED_VARIANTS : MAX_VARIANTS)) return;
  variants.push({ ...variant, changed: diffTokens(template, values), joined });
}

const mostlyNew = (variants: readonly Variant[], cameBack: (variant: Variant) => boolean | undefined) =>
  variants.filter(cameBack).length < MAX_RETURNING_SHARE * variants.length;

function neverReturns({ variants: [, ...variants] }: Template, position: number): boolean {
  const usual = variants.filter(({ changed }) => changed?.[position] === undefined);
  const usualReturned = (usual.at(-1)?.firstMs ?? 0) - (usual[0]?.firstMs ?? 0) >= RETURN_MS;
  return mostlyNew(variants, ({ changed, returned }) =>
    changed?.[position] === undefined ? usualReturned : returned?.includes(position),
  );
}

/** Random letters are a fifth vowels, and words two fifths. So a backfill that takes one tenant a day stays apart. */
function looksGenerated(values: readonly string[]): boolean {
  if (values.length < MIN_VARIANTS - 1) return false;
  if (values.filter((value) => /\d/.test(value)).length >= values.length / 2) return true;
  const letters = values.join("");
  const vowels = letters.replace(/[^aeiou]/g, "").length;
  const sameLength = values.every(({ length }) => length === values[0]?.length);
  return sameLength && values.length >= MIN_VARIANTS && vowels < 0.3 * letters.length;
}

const SCHEDULE_SLACK_MS = 1.5 * HOUR;

/** Whether most variants ran at a time of day at which another did on another day. */
function isScheduled(variants: readonly Variant[]): boolean {
  const isDaysApart = (ms: number) => ms >= RETURN_MS && Math.abs(ms - Math.round(ms / DAY) * DAY) <= SCHEDULE_SLACK_MS;
  const paired = variants.filter((one) => variants.some((other) => isDaysApart(Math.abs(one.firstMs - other.firstMs))));
  return paired.length >= 0.75 * variants.length;
}

function hasOnePrincipal(variants: readonly Variant[]): boolean {
  return [...groupBy(variants, ({ principal }) => principal).values()].some(
    ({ length }) => length >= 0.75 * variants.length,
  );
}

/** Equal for the variants that are one statement once these positions are masked. */
export const stableTokens = (changed: Variant["changed"] = {}, positions: readonly number[]): string =>
  JSON.stringify(Object.entries(changed).filter(([position]) => !positions.includes(Number(position))));

/** What is known of all the statements of a template. */
export interface TemplateTraits {
  /** A tool sends them, perhaps on behalf of many people. */
  readonly hasTool: boolean;
  readonly hasLists: boolean;
}

/** With fewer, a longer list may be an edit. */
const MIN_LIST_VARIANTS = 3;

/** Statements with the same tokens can differ only in their lists, and may well come back with the same ones. */
const differOnlyInLists = ({ variants }: Template) =>
  variants.length >= MIN_LIST_VARIANTS && variants.every(({ changed = {} }) => Object.keys(changed).length === 0);

/**
 * The volatile positions, or undefined while the variants may be statements of their own. There are none when the
 * variants differ only in their lists.
 */
function findVolatile(template: Template, hourMs: number, { hasTool, hasLists }: TemplateTraits): number[] | undefined {
  const { variants, reference = "" } = template;
  if (hasLists && differOnlyInLists(template)) return [];
  if (variants.length < MIN_VARIANTS || hourMs - (variants[0]?.firstMs ?? 0) < MIN_SPAN_MS) return undefined;
  if (!mostlyNew(variants, ({ recurred }) => recurred) || !(hasTool || hasOnePrincipal(variants))) return undefined;
  const others = variants.slice(1);
  const positions = reference.split(" ").flatMap((usual, position) => {
    const values = new Set(others.map(({ changed }) => changed?.[position] ?? usual));
    return looksGenerated([...values]) && neverReturns(template, position) ? position : [];
  });
  const statements = new Set(others.map(({ changed }) => stableTokens(changed, positions)));
  if (statements.size > others.length / 2) return undefined;
  return variants.length === MAX_VARIANTS || isScheduled(variants) ? positions : undefined;
}

/** Learns, or drops what was learned. It does so only as an hour starts, so that an hour is never stored both ways. */
export function learn(template: Template, hourMs: number, traits: TemplateTraits): void {
  if (hourMs <= template.lastHourMs) return;
  template.lastHourMs = hourMs;
  const { learned, variants } = template;
  if (!learned) {
    const positions = findVolatile(template, hourMs, traits);
    if (positions) template.learned = { sinceMs: hourMs, positions, patterns: {} };
    return;
  }
  if (traits.hasLists && learned.positions.length === 0) return;
  const holds = mostlyNew(variants, ({ recurred }) => recurred);
  const positions = learned.positions.filter((position) => neverReturns(template, position));
  if (holds && positions.length === learned.positions.length) return;
  template.former = { sinceMs: learned.sinceMs, untilMs: hourMs, positions: learned.positions };
  template.learned = holds ? { sinceMs: hourMs, positions, patterns: {} } : undefined;
}

/** The positions that are masked in the jobs of this hour, or undefined if the variants are kept apart. */
export function volatileIn({ learned, former }: Template, hourMs: number): readonly number[] | undefined {
  if (learned && hourMs >= learned.sinceMs) return learned.positions;
  return former && hourMs >= former.sinceMs && hourMs < former.untilMs ? former.positions : undefined;
}
