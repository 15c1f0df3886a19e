// Tunes V8's garbage collector and compiler for the work at hand.
import { setFlagsFromString } from "node:v8";

/** By default V8 lets garbage grow to three times the live data before it collects. */
const FLAGS = {
  // A cycle must fit in a small function, and takes a third more CPU time for that. The last two flags make each
  // full collection return memory to the system, and keep the young generation as small as that leaves it.
  cycle: ["--heap-growing-percent=10", "--optimize-for-size", "--semi-space-growth-factor=1"],
  history: [
    "--heap-growing-percent=70",
    // A day's jobs outlive a few collections. V8 then allocates all their like in the old heap, where they are costly to free.
    "--no-allocation-site-pretenuring",
    // A replay spreads its time over a thousand functions, and by default optimising them takes nearly a third of its CPU time.
    // These two make that cheaper, and the code is no slower.
    "--max-inlined-bytecode-size-cumulative=300",
    "--no-turbo-loop-peeling",
  ],
};

/** This holds for the whole process, so only the CLI and the Cloud Function call it, never the library. */
export function keepHeapSmall(work: keyof typeof FLAGS): void {
  for (const flag of FLAGS[work]) setFlagsFromString(flag);
}
