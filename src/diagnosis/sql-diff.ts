// Computes a short diff between two versions of a statement.
import { diffArrays } from "diff";
import { maskVolatile } from "../job/sql-text.js";

const MAX_LINES = 8;
const MAX_WIDTH = 160;

const wordsOf = (text: string) => maskVolatile(text).match(/[^\s,]+|,/g) ?? [];

/** What an edit added and removed, as lines that begin with `+` or `-`. */
export function diffOf(before = "", after = "", { maxLines = MAX_LINES, maxWidth = MAX_WIDTH } = {}): string[] {
  const parts = diffArrays(wordsOf(before), wordsOf(after), { maxEditLength: 400 }) ?? [];
  const lines = parts.flatMap(({ added, removed, value }, i) => {
    if (!added && !removed) return [];
    // The diff may report an added `JOIN b` after `JOIN a` as `b JOIN`. Shift the words so that it reads as a clause.
    const previous = parts[i - 1];
    const common = previous && !previous.added && !previous.removed ? [...previous.value] : [];
    const words = [...value];
    while (
      common.length > 0 &&
      common.at(-1) === words.at(-1) &&
      !/^(,|JOIN|LEFT|AND|OR|UNION)$/i.test(words[0] ?? "")
    ) {
      words.unshift(...common.splice(-1));
      words.pop();
    }
    return `${added ? "+" : "-"} ${words.join(" ").replaceAll(" ,", ",")}`;
  });
  return lines.slice(0, maxLines).map((line) => (line.length > maxWidth ? `${line.slice(0, maxWidth - 1)}…` : line));
}
