// Compiles src/ once for a run of the tests, into a temporary folder that is laid out like the package.
import { copyFileSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import type { Plugin } from "vitest/config";
import type { TestProject } from "vitest/node";

const root = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const PREFIX = "slotwatch-build-";

/** Matches the path of a compiled file. */
export const BUILT = new RegExp(PREFIX);

async function compile(outdir: string) {
  const entryPoints = [root("src/**/*.ts"), root("src/**/*.tsx")];
  await build({ entryPoints, outdir, platform: "node", format: "esm", target: "es2023", sourcemap: true });
}

/** Vitest's global setup. */
export async function setup(project: TestProject) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), PREFIX)));
  const remove = () => rmSync(folder, { recursive: true });
  copyFileSync(root("package.json"), join(folder, "package.json"));
  symlinkSync(root("node_modules"), join(folder, "node_modules"), "junction");
  const dist = join(folder, "dist");
  await compile(dist).catch((error) => {
    remove();
    throw error;
  });
  project.onTestsRerun(() => compile(dist));
  project.provide("dist", dist);
  return remove;
}

/** Gives a test that imports a file of src/ the compiled file. */
export function importBuilt(): Plugin {
  let project: TestProject;
  return {
    name: "import-built",
    enforce: "pre",
    configureVitest: (context) => void (project = context.project),
    resolveId(id, importer) {
      const { dist } = project.getProvidedContext();
      if (!dist || !importer || !id.startsWith(".")) return;
      const path = relative(root("src"), resolve(dirname(importer), id));
      if (!path.startsWith("..")) return join(dist, path);
    },
  };
}
