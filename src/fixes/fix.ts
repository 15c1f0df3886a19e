// Defines a suggested fix, and quotes words for shell commands.

/** Something to try. slotwatch never runs the SQL. */
export interface Fix {
  /** Set on the fixes that are reordered or completed later, once more is known. */
  readonly kind?: "run-apart" | "compare-runs";
  /** An instruction with no full stop: `Find the hot keys`. */
  readonly title: string;
  /** What to do, and when not to. Names are set in backticks. */
  readonly detail: string;
  readonly sql?: string;
  /** A shell command, quoted so that it is safe to paste. */
  readonly command?: string;
}

/** Quotes keep these from the shell, but not from the terminal that the command is pasted into. */
const CONTROL_CHARACTERS = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]+/gu;

export const shellWord = (word: string): string =>
  /^\w[\w.,:@/-]*$/.test(word) ? word : `'${word.replace(CONTROL_CHARACTERS, " ").replaceAll("'", `'\\''`)}'`;
