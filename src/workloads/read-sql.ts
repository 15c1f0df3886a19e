// Reads a query's text: masks its literals, hashes the masked text, and finds the comment of the tool that sent it.
import type { CommentTags, SqlText } from "../job/job.js";
import {
  CLOCK,
  MAX_TEXT_LENGTH,
  type MaskedSql,
  PATTERNS,
  addToChecksum,
  cut,
  maskSql,
  shapeOf,
} from "../job/sql-text.js";
import { findFirstRead, findWrite } from "./table-names.js";
import { TOOL_STATEMENTS, readComments, readIdsInComments } from "./tools/index.js";

const NOT_KEPT = "/* The rest is not kept, because its literals could not be told from its code. */";
const VERB = /^(?:select|with|insert|merge|update|delete|create|alter|drop|truncate|call|declare|begin|export)\b/i;
/** After an unmatched backtick, the SQL that follows looks like part of the name. */
const isName = (table: string) => /^[\w.:`[\]$?*-]{1,1200}$/.test(table);

/**
 * All that is kept of SQL that may be broken: its verb, and the tables that it names before its first string. Those
 * are enough to match a broken edit to its pipeline. The table read must be in backticks, since `from ann.lee` may be
 * part of a string that lost its opening quote.
 */
export function outlineOf({ masked, safeLength }: MaskedSql): string {
  const start = masked.slice(0, safeLength);
  const [write, read] = [findWrite(start), findFirstRead(start)];
  const opening = write && isName(write.table) ? write.clause : VERB.exec(start)?.[0];
  const from =
    opening && read?.startsWith("`") && read !== write?.table && isName(read) ? `... FROM ${read}` : undefined;
  return structuredClone([opening, from, NOT_KEPT].filter(Boolean).join(" "));
}

export const isOutline = (text: string | undefined): boolean => text?.endsWith(NOT_KEPT) ?? false;

/** The last two are legacy SQL's. */
const SYNTAX_ERROR = /syntax\serror|^Encountered |^Lexical error/i;

/** Whether BigQuery could not parse a query. An export with no message cannot rule that out. */
export const isSyntaxError = (reason = "", message = ""): boolean =>
  message ? SYNTAX_ERROR.test(message) : /^invalid/i.test(reason) || SYNTAX_ERROR.test(reason);

/** Most texts recur once they are masked, and the shape costs several times what masking does. */
const recent = new Map<string, SqlText>();
const MAX_RECENT_CHARACTERS = 8_000_000;
let recentCharacters = 0;

const sameTags = (a: CommentTags, b: CommentTags) =>
  a.tool === b.tool && a.name === b.name && a.namespace === b.namespace;

const findChecksums = ({ masked, comments, literalsChecksum }: MaskedSql): SqlText["checksums"] =>
  /^[\s(]*(?:select|with)\b/i.test(masked) && (comments !== "" || CLOCK.test(masked))
    ? { literals: literalsChecksum, comments: addToChecksum(0, comments) }
    : undefined;

const TOOL_STATEMENT = new RegExp(TOOL_STATEMENTS);
const LAST_COMMENT = new RegExp(PATTERNS.lastComment);

/** `rejected` says that BigQuery found a syntax error or a value with no quotes, so masking may leave a literal. */
export function readSql(sql: string, keepLiterals = false, rejected = false): SqlText {
  const tokens = maskSql(sql);
  const { masked } = tokens;
  const trusted = tokens.clean && !rejected;
  // A stray quote hides a comment that the tool appended.
  const comments = trusted ? tokens.comments : tokens.comments + (LAST_COMMENT.exec(sql)?.[0] ?? "");
  const tags = readComments(TOOL_STATEMENT.test(sql) ? sql : comments);
  const toolIds = readIdsInComments(tags, comments);
  let known = recent.get(masked);
  if (!known) {
    if ((recentCharacters += sql.length + 200) > MAX_RECENT_CHARACTERS) {
      recent.clear();
      recentCharacters = 0;
    }
    recent.set(masked, (known = { text: cut(masked, MAX_TEXT_LENGTH), shape: shapeOf(masked), tags }));
  }
  const checksums = findChecksums(tokens);
  if (trusted && !keepLiterals && !toolIds && !checksums && sameTags(tags, known.tags)) return known;
  const text = keepLiterals ? cut(sql.trim(), MAX_TEXT_LENGTH) : trusted ? known.text : outlineOf(tokens);
  return { text, shape: known.shape, tags, ...(toolIds && { toolIds }), ...(checksums && { checksums }) };
}
