// Masks the literals in plan steps, error messages and other text from BigQuery.
import { cut, listStrings, maskSql } from "../../job/sql-text.js";

export const MAX_SUBSTEP_LENGTH = 2000;
export const MAX_MESSAGE_LENGTH = 1000;

// A plan is not SQL: its strings may be cut off, and nothing promises that a quote inside one is escaped. So a quote
// closes a string only where an argument can end, and a string that is never closed runs to the end.
const planString = (quote: string) =>
  String.raw`${quote}(?:\\[\s\S]?|[^${quote}\\]|${quote}(?![,)\]]|$| [A-Z]{2,}\b| [=<>!]))*${quote}?`;
const PLAN_NAME = [
  String.raw`^(?:FROM|TO|INTO) [^\s'"(]+`,
  String.raw`^\(\d+ similar tables? omitted\)`,
  String.raw`\$\d+:\w+`,
  String.raw`[A-Za-z_$][\w$]*(?:\.[\w$]+)*`,
  "`[^`'\"=]*`",
].join("|");
const PLAN_NUMBER = String.raw`\d\w*(?:\.\d\w*)?(?:(?<=[eE])[-+]\d+)?`;
const PLAN_TOKEN = new RegExp(`(${PLAN_NAME})|${planString("'")}|${planString('"')}|${PLAN_NUMBER}`, "g");
const TABLE_FUNCTION = /^FROM [\w.$-]+\(/;
const MAY_HOLD_LITERAL = /['"]|(?<![\w$])\d/;

/** A string that opens right after a word, or that never closes, shows that an earlier one was closed too soon. */
function hasStrayQuote(text: string): boolean {
  if (!/['"]/.test(text)) return false;
  return [...text.matchAll(PLAN_TOKEN)].some(({ 0: token, index }) => {
    const quote = /^['"]/.exec(token)?.[0];
    if (!quote) return false;
    const ends = (token.length > 1 && token.endsWith(quote)) || token.endsWith("...");
    return !ends || !/(?:^|[\s(,=<>[{:])[br]{0,2}$/i.test(text.slice(Math.max(0, index - 3), index));
  });
}

/** Each literal becomes `?`. Variables, names, spacing and the `...` that marks a cut stay as they are. */
export function maskSubstep(substep: string): string {
  const text = substep.length > MAX_SUBSTEP_LENGTH ? `${cut(substep, MAX_SUBSTEP_LENGTH - 3)}...` : substep;
  // A federated read quotes SQL of another dialect, whose strings and comments we do not know.
  const call = TABLE_FUNCTION.exec(text)?.[0];
  if (call) return `${call}?)`;
  if (!MAY_HOLD_LITERAL.test(text)) return text;
  const masked = text.replace(PLAN_TOKEN, (token, name?: string) => name ?? (token.endsWith("...") ? "?..." : "?"));
  return hasStrayQuote(text) ? masked.slice(0, masked.indexOf("?") + 1) + "..." : masked;
}

/** Any kind of quote, apart from the apostrophe of a word like `doesn't`. */
const QUOTE = /["`“”„‘‚«»‹›「]|['’](?!(?<=[a-z]{2}.)(?:s|t|re|ll|ve) )/i;
const MEASURE = String.raw`\d+(?:\.\d+)? ?(?:%|(?:[KMGTP]i?B?|CPU|bytes|ms|sec|seconds?|min|minutes?|hrs?|hours?)\b)`;
const PROSE_TOKEN = new RegExp(
  String.raw`(https://(?:docs\.)?cloud\.google\.com/[\w/#-]*|${MEASURE})|\S+(?:@|://)\S+|(?<![\w-])\d[\w.:-]*\b|(?<=\b(?:value|key|literal)s?(?::| =) )[^]+`,
  "gi",
);

/** Shorter strings, such as `'Y'`, would match parts of any sentence. */
const MIN_ECHO_LENGTH = 3;
/** A message may repeat only the start of a long string. */
const MAX_ECHO_LENGTH = 12;
/** The parts of a string that a message would spell the same: those between its quotes, wildcards and line breaks. */
const partsOf = (string: string) =>
  string.replace(/\\([^])/g, (_, escaped: string) => (/\w/.test(escaped) ? "\n" : escaped)).split(/[%'"\n]/);

const isInsideWord = (text: string, at: number) => at > 0 && /^[a-z]{2}$/.test(text.slice(at - 1, at + 1));

/** Where `value` first stands in `text`. A string such as `'all'` does not count in a word such as `allotted`. */
function findValue(text: string, value: string): number {
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) {
    if (value.length === MAX_ECHO_LENGTH || !(isInsideWord(text, at) || isInsideWord(text, at + value.length)))
      return at;
  }
  return Infinity;
}

/** Where a message first repeats one of the query's strings, which it can do without quotes. */
function findEcho(text: string, query: string): number {
  const lower = text.toLowerCase();
  let first = Infinity;
  for (const part of new Set(listStrings(query).flatMap(partsOf))) {
    const value = part.trim().slice(0, MAX_ECHO_LENGTH).toLowerCase();
    if (value.length >= MIN_ECHO_LENGTH) first = Math.min(first, findValue(lower, value));
  }
  return first;
}

/**
 * Masks a message that BigQuery wrote. It keeps measurements, and masks addresses and bare numbers. It ends at the first
 * quote: quotes inside a value are not escaped, and a message may have been cut, so nothing shows where a value ends.
 */
export function maskProse(prose: string, query = ""): string {
  const text = cut(prose, MAX_MESSAGE_LENGTH);
  const end = Math.min(QUOTE.exec(text)?.index ?? Infinity, findEcho(text, query));
  return (end < text.length ? `${text.slice(0, end)}?` : text).replace(PROSE_TOKEN, (_, kept?: string) => kept ?? "?");
}

const KNOWN_PREFIX = new RegExp(
  `^(?:Query error: )?(?:${[
    String.raw`(?:Not found|Already Exists|Access Denied)(?:: (?:Table|Dataset|Project|Function|Model) [\w.:-]*\w|: URIs?\b)?`,
    String.raw`Unrecognized name: \w+`,
    String.raw`Name \w+ not found inside \w+`,
    String.raw`Field name \w+ does not exist`,
    String.raw`(?:Bad|Invalid) (?:int64|double|bool|NUMERIC|BIGNUMERIC|date|datetime|time|timestamp)\b(?: value)?`,
    "Syntax error",
    "No matching signature",
    "Could not (?:cast literal|parse|serialize access)",
    "Failed to parse input string",
    "division by zero",
    "Scalar subquery produced more than one element",
    "UPDATE/MERGE must match at most one source row for each target row",
    "UPDATE or DELETE statement over table",
    "Cannot (?:query over table|read and write in different locations)",
    "Query exceeded limit for bytes billed",
    "Error while reading (?:data|table)",
    "Transaction is aborted due to concurrent update",
    String.raw`Custom quota exceeded(?:: Your usage exceeded the custom quota for \w+)?`,
    "Quota exceeded",
    "Exceeded rate limits",
    "Response too large to return",
    "An internal error occurred",
  ].join("|")})`,
);

/** Sentences of BigQuery's own, which may stand anywhere in a message. None has a place for a name or a value. */
const KNOWN_PHRASE = new RegExp(
  [
    // Queries that ran into a limit.
    "Resources exceeded during query execution",
    "The query could not be executed in the allotted memory",
    String.raw`Peak usage: \d+% of limit`,
    String.raw`Top memory consumer\(s\)`,
    String.raw`(?:sort operations used for analytic OVER\(\) clauses|(?:ORDER BY|JOIN|aggregate functions and GROUP BY|GROUP BY) (?:operations|clauses)|other/unattributed): \d+%`,
    "(?:Sort|Sorter|Analytic|OVER\\(\\)) operator used for [A-Z]+(?: BY|\\(\\))? used too much memory",
    "Your project or organization exceeded the maximum disk and memory limit available for shuffle operations",
    "Not enough resources for query planning(?: - too many subqueries or query is too complex)?",
    "Too many DML statements outstanding against table",
    "(?:Your table exceeded quota for )?total number of dml jobs writing to a table, pending \\+ running",
    "(?:Your project exceeded quota for )?total shuffle size limit",
    "Query exceeded resource limits",
    String.raw`This query used \d+ CPU seconds but would charge only \d+\w? Analysis bytes`,
    String.raw`(?:Job|Operation) timed out(?: after(?: [\d.]+ ?(?:ms|sec|min|hr|second|minute|hour)s?\b)+)?`,
    "Job execution was cancelled",
    "User requested cancellation",
    // Loads, copies and exports.
    "(?<=^Error while reading data, )error message",
    "No such field",
    "(?:CSV|JSON) (?:parsing error|table encountered too many errors|table references column position|processing encountered too many errors)",
    "Too many values in (?:line|row)",
    "Missing (?:close|required) (?:double quote|quote|field)",
    "Provided Schema does not match Table",
    "Incompatible table (?:schemata|partitioning specification)",
    "too large to be exported to a single file",
    "Operation cannot be performed on a nested schema",
    "Permission denied while (?:writing data|globbing file pattern|opening file|reading data)",
    String.raw`storage\.(?:objects|buckets)\.(?:create|delete|get|list) access`,
    "Your (?:table|project) exceeded quota for (?:imports or query appends per table|imports per project|ExtractBytesPerDay|copies per project|Number of partition modifications)",
  ].join("|"),
  "g",
);

/** Where masked SQL compares with a value, or lists values. */
const VALUE_PLACES =
  /(?:[=<>]|\blike\b|\bbetween\b(?:\s*\S{1,200}\s+and\b)?)[\s(]{0,20}(?:`[^`]{0,200}`|[\w.?-]+)|\bin\s*(?:unnest\s*)?\((?!\s*(?:select|with)\b)[^()]*|\bvalues\s*\([^;]*/gi;

/**
 * Whether a query failed on a value with no quotes, as in `WHERE name = Smith`. BigQuery takes it for a column, and does
 * not find it. A column that has gone is nearly always in some other place in the query too.
 */
export function failedOnBareValue(message = "", query = ""): boolean {
  const name = /^(?:Query error: )?Unrecognized name: `?(\w+)/.exec(message)?.[1];
  const word = name && new RegExp(String.raw`\b${name.slice(0, MAX_MESSAGE_LENGTH)}\b`, "i");
  return !!word && word.test(query) && !word.test(maskSql(query).masked.replace(VALUE_PLACES, " "));
}

/**
 * An error can include data without quotes: a load's quotes a row, and with ERROR() the user writes the whole message.
 * So this keeps only the words that are known to come from BigQuery, and the position in the query.
 */
export function maskError(message: string, query?: string): string {
  if (message === "") return "";
  const position = / at \[\d{1,7}:\d{1,7}\]$/.exec(message.slice(-30))?.[0] ?? "";
  const body = cut(message.slice(0, message.length - position.length), MAX_MESSAGE_LENGTH);
  const known = KNOWN_PREFIX.exec(body)?.[0] ?? "";
  const prefix = failedOnBareValue(body, query) ? known.replace(/: \w+$/, "") : known;
  let [masked, from] = [prefix, prefix.length];
  const addUpTo = (to: number) => {
    const between = body.slice(from, to);
    masked += /^[\s.,:;]*$/.test(between) ? between.replace(/\s+/g, " ") : masked ? ": ? " : "? ";
  };
  for (const { 0: phrase, index } of body.matchAll(KNOWN_PHRASE)) {
    if (index < from) continue;
    addUpTo(index);
    [masked, from] = [masked + phrase, index + phrase.length];
  }
  addUpTo(body.length);
  return masked.trimEnd() + position;
}

/** The masking function for each kind of free text. */
export interface Masks {
  substep(text: string): string;
  prose(text: string): string;
  error(text: string): string;
}

/** For the job that ran `query`. */
export const masksFor = (query: string | undefined): Masks => ({
  substep: maskSubstep,
  prose: (text) => maskProse(text, query),
  error: (text) => maskError(text, query),
});

export const UNMASKED: Masks = {
  substep: (text) => cut(text, MAX_SUBSTEP_LENGTH),
  prose: (text) => cut(text, MAX_MESSAGE_LENGTH),
  error: (text) => cut(text, MAX_MESSAGE_LENGTH),
};
