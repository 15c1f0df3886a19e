// Masks the literals in SQL, and hashes it so that runs of one statement can be matched.
import { hash } from "node:crypto";

/** Text past this length is not kept. The shape still covers all of it. */
export const MAX_TEXT_LENGTH = 8000;

// These patterns also run in BigQuery, so they use only syntax that means the same in RE2 and JavaScript. An unclosed
// token runs to the end of the text. That keeps matching linear and leaves no literal unmasked.
const quoted = (quote: string) => String.raw`${quote}[^${quote}\\]*(?:\\[\s\S]?[^${quote}\\]*)*(?:${quote}|$)`;
const tripleQuoted = (quote: string) => String.raw`${quote}{3}(?:[^\\]|\\[\s\S]?)*?(?:${quote}{3}|$)`;

export const PATTERNS = {
  identifier: quoted("`"),
  comment: String.raw`(?:--|#|//)[^\n\r]*|/\*[\s\S]*?(?:\*/|$)`,
  lastComment: String.raw`/\*[^*]*\*/[\s;]*$`,
  string: [tripleQuoted("'"), tripleQuoted('"'), quoted("'"), quoted('"')].join("|"),
  number: String.raw`\b(?:0[xX][0-9a-fA-F]+|\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)`,
  /** The parts of a name that change from run to run: UUIDs, hashes, dates, epochs and Looker's table prefixes. */
  volatile: [
    String.raw`_?[0-9a-fA-F]{8}(?:[-_][0-9a-fA-F]{4}){3}[-_][0-9a-fA-F]{12}`,
    String.raw`_?[0-9a-f]{16,}`,
    String.raw`_?20\d\d[-_]?(?:0[1-9]|1[0-2])(?:[-_T]?\d)*\b`,
    String.raw`_[0-9a-f]{8,}\b`,
    String.raw`_?\d{10,}`,
    String.raw`_?20\d\d[-_]?(?:0[1-9]|1[0-2])(?:[-_T]?\d)*`,
    String.raw`\$\d+`,
    String.raw`\bL[RC][_$][A-Z0-9]{10,}`,
  ].join("|"),
  /** Follows `tmp` or `temp`: 6 to 16 letters and digits, with a letter after a digit. RE2 has no lookahead to say so. */
  randomSuffix: `_(?:${Array.from({ length: 15 }, (_, at) => `[a-z0-9]{${at}}[0-9][a-z][a-z0-9]{${Math.max(0, 4 - at)},${14 - at}}`).join("|")})\\b`,
  /** Names that match `volatile` but never change: the dataset of a Google Analytics property. */
  lasting: String.raw`\banalytics_\d{9}\b`,
} as const;

/** A function whose result changes with time, so that BigQuery does not cache the query. */
export const CLOCK = /\bcurrent_(?:timestamp|datetime|date|time)\b/i;

const TOKENS = new RegExp(`${PATTERNS.identifier}|(${PATTERNS.comment})|${PATTERNS.string}|${PATTERNS.number}`, "g");
/** After an unmatched backtick, the following SQL and its literals look like a name. Only plain names stay unmasked. */
const PLAIN_NAME = /^`[^'"=\n]*`$/;
const VOLATILE = new RegExp(`(${PATTERNS.lasting})|${PATTERNS.volatile}|(?<=te?mp)${PATTERNS.randomSuffix}`, "g");

/** The start of a text. It is copied, because a slice would keep the whole of a megabyte query in memory. */
export const cut = (text: string, length: number): string =>
  text.length > length ? structuredClone(text.slice(0, length).replace(/[\ud800-\udbff]$/, "")) : text;

export const maskVolatile = (name: string): string =>
  name.replace(
    VOLATILE,
    (part, lasting?: string) => lasting ?? (part.startsWith("$") ? "" : part.startsWith("_") ? "_*" : "*"),
  );

export interface MaskedSql {
  /** The statement without its comments, in which each literal has become `?`. */
  readonly masked: string;
  readonly comments: string;
  /** One byte that tells most texts with other literals apart, and is too little to give a literal away. */
  readonly literalsChecksum: number;
  /** False when a quote seems to be missing or misplaced. `masked` may then hold literals, and must not be kept. */
  readonly clean: boolean;
  /** How much of `masked` comes before any quote, and so is code even if the quotes are wrong. */
  readonly safeLength: number;
}

const CLOSED = new RegExp(
  `^(?:${["'", '"'].map((q) => String.raw`${q}{3}(?:[^\\]|\\[\s\S])*?${q}{3}|${q}[^${q}\\\n]*(?:\\[\s\S][^${q}\\\n]*)*${q}`).join("|")})$`,
);
/** The words that valid SQL puts right against a quote. Any other is the rest of a literal, as in `'O'Brien'`. */
const MAY_TOUCH_QUOTE =
  /^(?:|r|b|rb|br|as|and|or|in|is|not|like|between|case|when|then|else|end|select|from|join|on|using|where|group|order|by|limit|union|into|table|set|values|date|time|datetime|timestamp|interval|json|numeric|bignumeric|zone)$/i;
/** What code never holds outside of names in backticks: other kinds of quote, an address, or the end of a comment. */
const NOT_CODE = /`[^`]*`|([^\s -~]|\\|\w@\w|\*\/)/g;
/** Outside of ASCII, or `@` or a backslash. */
const MAY_NOT_BE_CODE = /[^\s -?A-[\]-~]/;

const isWordCharacter = (character = "") => /\w/.test(character);

function touchesWord(sql: string, from: number, to: number): boolean {
  const before = isWordCharacter(sql[from - 1]) ? /\w*$/.exec(sql.slice(Math.max(0, from - 12), from)) : undefined;
  const after = isWordCharacter(sql[to]) ? /^\w*/.exec(sql.slice(to, to + 12)) : undefined;
  return [before, after].some((word) => word && !MAY_TOUCH_QUOTE.test(word[0]));
}

/** Ends as `'C:\', '` does, where a backslash took the closing quote and the next string's opening quote stood in. */
const ENDS_AT_NEXT_STRING = /\\(['"])[^'"]*[,(=] *\1$/;

/** Whether a string seems to have run on past its end: to the next string, or to an apostrophe in a comment. */
function runsOn(sql: string, string: string, to: number): boolean {
  if (string.includes("\\") && ENDS_AT_NEXT_STRING.test(string)) return true;
  const next = string.includes("--") ? /^ +(\w+)/.exec(sql.slice(to, to + 16))?.[1] : undefined;
  return next !== undefined && !MAY_TOUCH_QUOTE.test(next);
}

/** The position of the first thing in masked SQL that cannot be code. */
function findStray(masked: string): number | undefined {
  if (!MAY_NOT_BE_CODE.test(masked) && !masked.includes("*/")) return undefined;
  for (const { 0: token, 1: stray, index } of masked.matchAll(NOT_CODE)) {
    if (stray !== undefined || token.includes("@")) return index;
  }
  return undefined;
}

export function addToChecksum(checksum: number, text: string): number {
  for (let i = 0; i < text.length; i++) checksum = (31 * checksum + text.charCodeAt(i)) % 251;
  return checksum;
}

/** Splits a statement into its comments and the rest. */
export function maskSql(sql: string): MaskedSql {
  let [masked, comments, from, clean, safeLength] = ["", "", 0, true, Infinity];
  let literalsChecksum = 0;
  for (let match; (match = TOKENS.exec(sql));) {
    const [token] = match;
    const isComment = match[1] !== undefined;
    const isName = token.startsWith("`");
    const isQuoted = isName || token.startsWith("'") || token.startsWith('"');
    const to = TOKENS.lastIndex;
    if (isQuoted && clean) clean = !touchesWord(sql, match.index, to) && !runsOn(sql, token, to);
    if (isName && PLAIN_NAME.test(token)) continue;
    masked += sql.slice(from, match.index);
    if (isQuoted) [clean, safeLength] = [clean && CLOSED.test(token), Math.min(safeLength, masked.length)];
    if (isComment) comments += `${token}\n`;
    else literalsChecksum = addToChecksum(literalsChecksum, token);
    masked += isComment ? " " : "?";
    from = to;
  }
  const whole = masked + sql.slice(from);
  masked = whole.trim();
  const stray = findStray(masked);
  safeLength = Math.min(safeLength - (whole.length - whole.trimStart().length), stray ?? masked.length);
  return {
    masked,
    comments,
    literalsChecksum,
    clean: clean && stray === undefined,
    safeLength: Math.max(0, safeLength),
  };
}

/** The strings of a statement, as they are spelled. If its quotes are wrong, anything after the first may be one. */
export function listStrings(sql: string): string[] {
  if (!maskSql(sql).clean) return sql.split(/['"`‘’“”]/).slice(1);
  return Array.from(sql.matchAll(TOKENS), ([token]) => token).filter((token) => /^['"]/.test(token));
}

/** Masked SQL without its layout. Lists of literals collapse, so that `IN (1)` and `IN (1, 2, 3)` are one statement. */
export const normalise = (masked: string): string =>
  maskVolatile(masked.replaceAll("?", ""))
    .replace(/[\s;`]+/g, "")
    .replace(/([([])[-,]+/g, "$1")
    .replace(/\(\)(?:,\(\))+/g, "()")
    .toLowerCase();

// Truncate the bytes, not the string: a slice of a longer string is several times slower to look up in a Map.
export const shapeOf = (masked: string): string =>
  hash("sha256", normalise(masked), "buffer").toString("base64url", 0, 12);
