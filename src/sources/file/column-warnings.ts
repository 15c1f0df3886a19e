// Writes the warnings about an input's columns: those read under another name, not understood, or missing.
import { READ_COLUMNS, isKnownColumn } from "../../job/columns.js";
import { isShortened } from "../row/aliases.js";
import type { ColumnNames } from "../row/columns.js";

const MAX_NAMED = 20;

/** Anything else may be data that stood where a name was expected, so it is counted and not quoted. */
const PLAIN_NAME = /^[\p{L}_][\p{L}\d_()%]{0,59}$/u;

function listNames(names: readonly string[]): string {
  const listed = names.filter((name) => PLAIN_NAME.test(name)).slice(0, MAX_NAMED);
  const rest = names.length - listed.length;
  return [...listed, ...(rest > 0 ? [listed.length > 0 ? `and ${rest} more` : `${rest} with unusual names`] : [])].join(
    ", ",
  );
}

/** Undefined when every column was understood, or when the input lacks nothing that the others could stand for. */
export function describeUnknownColumns(columns: ReadonlySet<string>): string | undefined {
  const unknown = [...columns].filter((name) => !isKnownColumn(name));
  if (unknown.length === 0 || READ_COLUMNS.every((name) => columns.has(name))) return undefined;
  return (
    `These columns were not understood: ${listNames(unknown)}. If one stands for a column of the JOBS view, ` +
    "map it with `inputColumns` in the configuration."
  );
}

export function describeAliases(inputs: readonly ColumnNames[]): string | undefined {
  // Google's own tools use these two names.
  const aliases = [...new Map(inputs.flatMap(({ aliases = [] }) => [...aliases]))].filter(
    ([, target]) => target !== "region" && target !== "query_hash",
  );
  if (aliases.length === 0) return undefined;
  const isCut = aliases.some(([name, target]) => target === "query" && isShortened(name));
  const caveat = isCut ? " Statements that differ only after the end of a shortened query count as one." : "";
  return `Read ${aliases.map(([name, target]) => `${name} as ${target}`).join(", ")}.${caveat}`;
}

/** `columns` holds the columns of all the inputs. */
export const warnOfColumns = (columns: ReadonlySet<string>, inputs: readonly ColumnNames[]): string[] =>
  [
    !columns.has("end_time") && "The input has no end_time, so each job is dated by its creation.",
    describeUnknownColumns(columns),
    describeAliases(inputs),
  ].filter((warning) => typeof warning === "string");
