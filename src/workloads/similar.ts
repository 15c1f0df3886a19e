// Compares statements by their words, and finds the few that are most like a new one without trying them all.
import { append, lazy } from "../base/collections.js";
import { maskSql, maskVolatile } from "../job/sql-text.js";
import type { Identity } from "./identity.js";
import { isOutline } from "./read-sql.js";

const words = new WeakMap<Identity, Set<string>>();

function wordsOf(identity: Identity): Set<string> {
  const known =
    words.get(identity) ??
    new Set(
      maskVolatile(identity.text ?? "")
        .toLowerCase()
        .match(/\w+/g),
    );
  words.set(identity, known);
  return known;
}

export const verbOf = ({ text = "" }: Identity): string | undefined => /^\w+/.exec(text)?.[0].toLowerCase();

/** The share of words that two statements have in common. Without their text, there is nothing against a match. */
export function similarity(a: Identity, b: Identity): number {
  if (a.text === undefined || b.text === undefined) return 1;
  if (isOutline(a.text) || isOutline(b.text)) return outlinesAgree(a, b) ? 1 : 0;
  const [left, right] = [wordsOf(a), wordsOf(b)];
  let shared = 0;
  for (const word of left) if (right.has(word)) shared++;
  return (2 * shared) / (left.size + right.size);
}

/** Whether a statement has the SQL of a known one, in which `*` may stand for a generated name. */
export function hasSameText(known: Identity, other: Identity): boolean {
  if (!known.text || !other.text) return false;
  const [pattern = [], parts = []] = [known.text, other.text].map(
    (text) => maskVolatile(maskSql(text).masked).match(/[a-z\d]+|\S/gi) ?? undefined,
  );
  return pattern.length === parts.length && pattern.every((part, i) => part === "*" || part === parts[i]);
}

/** A broken statement is known only by its verb and its table, and the break may be in the verb. */
function outlinesAgree(a: Identity, b: Identity): boolean {
  const [left, right] = [verbOf(a), verbOf(b)];
  return left === undefined || right === undefined || (left === right && a.writes === b.writes);
}

/** How many statements a new one is compared with. */
const SHORTLIST = 12;

const termsOf = (identity: Identity) => [`writes ${identity.writes}`, ...wordsOf(identity)];

/**
 * Returns a search over `items`. It gives all of them if they are few, and otherwise those that share a statement's
 * rarest words, since an edit keeps most of what set its older version apart. Earlier items win a tie.
 */
export function shortlistFrom<T>(items: readonly T[], identityOf: (item: T) => Identity): (like: Identity) => T[] {
  if (items.length <= SHORTLIST) return () => [...items];
  const byTerm = lazy(() => {
    const index = new Map<string, [T, ...T[]]>();
    for (const item of items) for (const term of termsOf(identityOf(item))) append(index, term, item);
    return index;
  });
  return (like) => {
    const lists = termsOf(like).map((term) => byTerm().get(term) ?? []);
    const found = new Set<T>();
    for (const list of lists.sort((a, b) => a.length - b.length)) {
      for (const item of list) if (found.add(item).size === SHORTLIST) return [...found];
    }
    return [...found];
  };
}
