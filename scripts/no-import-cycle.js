// An ESLint rule that refuses a cycle of imports between files. Imports of types count, since they tie files together too.
import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import ts from "typescript";

/** The project's own files that a text imports, each with the place of its import. */
function findImports(file, text) {
  return ts.preProcessFile(text).importedFiles.flatMap(({ fileName, pos }) => {
    const base = resolve(dirname(file), fileName).replace(/\.js$/, "");
    const target = fileName.startsWith(".") && [`${base}.ts`, `${base}.tsx`].find(existsSync);
    return target ? { target, pos } : [];
  });
}

/** An editor keeps ESLint running, so an entry holds only until its file changes. */
const cache = new Map();

function readImports(file) {
  const { mtimeMs } = statSync(file);
  if (cache.get(file)?.mtimeMs !== mtimeMs) {
    cache.set(file, { mtimeMs, imports: findImports(file, readFileSync(file, "utf8")) });
  }
  return cache.get(file).imports;
}

/** The shortest chain of imports from one file to another. */
function findChain(from, to) {
  const chains = new Map([[from, [from]]]);
  for (const [file, chain] of chains) {
    if (file === to) return chain;
    for (const { target } of readImports(file)) if (!chains.has(target)) chains.set(target, [...chain, target]);
  }
  return undefined;
}

export const noImportCycle = {
  meta: { type: "problem", messages: { cycle: "This import leads back here: {{chain}}." } },
  create: ({ cwd, filename, sourceCode, report }) => ({
    Program() {
      for (const { target, pos } of findImports(filename, sourceCode.text)) {
        const chain = findChain(target, filename)?.map((file) => relative(cwd, file));
        if (chain)
          report({ messageId: "cycle", loc: sourceCode.getLocFromIndex(pos), data: { chain: chain.join(" → ") } });
      }
    },
  }),
};
