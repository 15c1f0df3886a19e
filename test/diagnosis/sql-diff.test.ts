import { expect, it } from "vitest";
import { diffOf } from "../../src/diagnosis/sql-diff.js";

it.each([
  ["FROM a JOIN b USING (x)", "FROM a JOIN c USING (y) JOIN b USING (x)", ["+ JOIN c USING (y)"]],
  ["SELECT a FROM t WHERE day = ? AND paid", "SELECT a FROM t WHERE paid", ["- day = ? AND"]],
  ["SELECT a FROM t", "SELECT b FROM t", ["- a", "+ b"]],
  ["SELECT a FROM t_20260301", "SELECT a FROM t_20260302", []],
])("from %s to %s", (before, after, lines) => expect(diffOf(before, after)).toEqual(lines));
