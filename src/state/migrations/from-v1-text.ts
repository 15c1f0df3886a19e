// Drops the text in which format 1 may have stored a literal, because a stray quote had inverted the masking.
import { sum } from "../../base/statistics.js";
import { MAX_TEXT_LENGTH, maskSql } from "../../job/sql-text.js";
import { outlineOf } from "../../workloads/read-sql.js";
import { findFirstRead, findWrite, stableTableName } from "../../workloads/table-names.js";
import type { StatementV2 } from "./v2.js";

/** Format 1 did not keep errors, so any statement that only ever failed may have had a syntax error. */
function onlyFailed({ days, hours, detailed, packed }: StatementV2): boolean {
  const totals = hours.flatMap(({ shares }) => shares.map((share) => share.totals));
  const jobs = sum([...(days.jobs ?? []), ...totals.map((one) => one.jobs)]);
  const errors = sum([...(days.error ?? []), ...totals.map(({ notJudged }) => notJudged.error ?? 0)]);
  return errors === jobs && detailed.length + packed.length === 0;
}

export function dropUnsafeText(statement: StatementV2): StatementV2 {
  const { identity } = statement;
  const { text, name, writes } = identity;
  if (text === undefined) return statement;
  // A long text was cut, perhaps inside a name.
  const whole = text.length < MAX_TEXT_LENGTH - 1 ? text : text.replace(/`[\w.:-]*$/, "");
  // Any `?` may have been a string, apart from one inside a name, such as the digits of `shop-123.raw`.
  const tokens = maskSql(whole.replace(/(?<![\w]-|[.$])\?/g, "''"));
  if (tokens.clean && !onlyFailed(statement)) return statement;

  const outline = outlineOf(tokens);
  // The name and the table written were read from the same text.
  const tableIn = (sql: string) => stableTableName(findWrite(sql)?.table ?? "");
  const keepsTable = !findWrite(text) || tableIn(outline) === writes;
  const unnamed = `query ${identity.fingerprint.slice(0, 6)}`;
  const subjectAt = findFirstRead(outline) ? -1 : name.indexOf(`${unnamed} on `);
  const safeName =
    subjectAt >= 0 ? name.slice(0, subjectAt) + unnamed : name === writes && !keepsTable ? unnamed : name;
  return {
    ...statement,
    identity: { ...identity, text: outline, name: safeName, writes: keepsTable ? writes : undefined },
  };
}

/** A finding's summary ends with BigQuery's message. Format 1 kept what followed a masked value, which may be its rest. */
const AFTER_MASKED_VALUE = /^([^]*?(?:BigQuery says|a warning from BigQuery): [^?]*\?)[^]+/;

/** Cuts the summary of each finding in a record, however deep it lies. */
export function dropUnsafeMessages<T>(record: T): T {
  const cutSummary = (key: string, value: unknown) =>
    key === "summary" && typeof value === "string" ? value.replace(AFTER_MASKED_VALUE, "$1") : value;
  return JSON.parse(JSON.stringify(record, cutSummary)) as T;
}
