import { fileURLToPath } from "node:url";
import { configDefaults, defineConfig } from "vitest/config";
import { BUILT, importBuilt } from "./test/rig/build.js";

const rig = (file: string) => new URL(`test/rig/${file}`, import.meta.url);

/** Keeps a test process and its children on loopback. */
export const guarded = {
  execArgv: [`--import=${rig("guard.mjs").href}`],
  setupFiles: [fileURLToPath(rig("guard-setup.ts"))],
};

/** These load the Cloud Function, which sets V8's flags for the whole process, and they replace a module. */
const ISOLATED = ["test/e2e/{function,pipelines}.test.ts"];

const common = { ...guarded, testTimeout: 180_000, hookTimeout: 180_000 };

export default defineConfig({
  test: {
    globalSetup: fileURLToPath(rig("build.ts")),
    // Vitest cannot see which tests use a compiled file.
    forceRerunTriggers: [...configDefaults.forceRerunTriggers, fileURLToPath(new URL("src/**", import.meta.url))],
    // The default leaves one core free, which on two cores runs one file at a time.
    maxWorkers: "100%",
    projects: [
      {
        plugins: [importBuilt()],
        test: {
          ...common,
          name: "shared",
          include: ["test/**/*.test.ts"],
          // Those two folders have configurations of their own: one needs Chromium, and the other is slow.
          exclude: ["test/{browser,release}/**", ...ISOLATED],
          // Node loads the product once in each worker, and not once for each file.
          isolate: false,
          server: { deps: { external: [BUILT] } },
          setupFiles: [...guarded.setupFiles, fileURLToPath(rig("file-setup.ts"))],
        },
      },
      { test: { ...common, name: "isolated", include: ISOLATED } },
    ],
  },
});
