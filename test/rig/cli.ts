import { spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { inject, onTestFinished } from "vitest";

/** A folder that is removed when the test ends. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "slotwatch-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Starts the real CLI, with none of the user's own slotwatch settings. */
export function startSlotwatch(args: string[], { env = {}, cwd = tmpdir() }: { env?: object; cwd?: string } = {}) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(SLOTWATCH_|FORCE_COLOR)/.test(name));
  return spawn(process.execPath, [join(inject("dist"), "cli", "main.js"), ...args], {
    cwd,
    env: { ...Object.fromEntries(inherited), ...env },
  });
}

export async function slotwatch(args: string[], options: { env?: object; cwd?: string; input?: string | Buffer } = {}) {
  const child = startSlotwatch(args, options);
  // The command may exit before it has read all of its input.
  child.stdin.on("error", () => {}).end(options.input);
  const exit = new Promise<number | null>((resolve) => child.once("close", resolve));
  const [stdout, stderr, code] = await Promise.all([text(child.stdout), text(child.stderr), exit]);
  return { code, stdout, stderr };
}
