import fc from "fast-check";
import { expect, it } from "vitest";
import {
  addToCell,
  cellOf,
  countRows,
  dropFirstRows,
  insertRow,
  listColumns,
  nameColumns,
} from "../../src/base/columns.js";

const NAMES = ["a", "b", "c", "d"];
const rowsIn = (columns) =>
  Array.from({ length: countRows(columns) }, (_, row) => NAMES.map((_, column) => cellOf(columns, column, row)));

it("holds the same as a list of rows, also once it has been stored", () => {
  const step = fc.tuple(fc.constantFrom("insert", "insert", "add", "add", "drop"), fc.nat(9), fc.nat(2), fc.nat(3));
  const property = fc.property(fc.array(step, { minLength: 10 }), (steps) => {
    const [columns, rows] = [[], []];
    for (const [kind, place, column, value] of steps) {
      const row = place % (rows.length + 1);
      if (kind === "insert") {
        insertRow(columns, row, 1 + value);
        rows.splice(row, 0, [1 + value, 0, 0, 0]);
      } else if (kind === "drop") {
        dropFirstRows(columns, value);
        rows.splice(0, value);
      } else if (rows[row]) {
        addToCell(columns, 1 + column, row, value);
        rows[row][1 + column] += value;
      }
    }
    expect(rowsIn(columns)).toEqual(rows);
    expect(rowsIn(listColumns(nameColumns(columns, NAMES), NAMES))).toEqual(rows);
  });
  fc.assert(property, { seed: 1 });
});

it("keeps no column of zeros, and counts the rows when that is the first", () => {
  const stored = nameColumns([[0, 0], undefined, [0, 5], [0, 0]], NAMES);
  expect(stored).toStrictEqual({ c: [0, 5] });
  expect(listColumns(stored, NAMES)).toStrictEqual([[0, 0], undefined, [0, 5]]);
});
