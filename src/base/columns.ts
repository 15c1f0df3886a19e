// Holds rows of numbers by column. Most of a row of totals is zeros, and a column that has only those takes no memory.

/** The first column is there whenever a row is. */
export type Columns = (number[] | undefined)[];

export const countRows = (columns: Columns): number => columns[0]?.length ?? 0;

// Reading past the end of an array is slow.
export const cellOf = (columns: Columns, column: number, row: number): number =>
  column < columns.length ? (columns[column]?.[row] ?? 0) : 0;

/** Inserts a row that has `first` and then zeros. */
export function insertRow(columns: Columns, row: number, first: number): void {
  if (columns.length === 0) columns.push([]);
  columns.forEach((cells, column) => {
    const cell = column === 0 ? first : 0;
    if (cells?.length === row) cells.push(cell);
    else cells?.splice(row, 0, cell);
  });
}

export function addToCell(columns: Columns, column: number, row: number, value: number): void {
  if (value === 0) return;
  const cells = (columns[column] ??= new Array<number>(countRows(columns)).fill(0));
  cells[row] = (cells[row] ?? 0) + value;
}

export function dropFirstRows(columns: Columns, count: number): void {
  if (count >= countRows(columns)) columns.length = 0;
  for (const cells of columns) cells?.splice(0, count);
}

export function nameColumns<Name extends string>(columns: Columns, names: readonly Name[]) {
  const named: Partial<Record<Name, number[]>> = {};
  names.forEach((name, column) => {
    if (columns[column]?.some(Boolean)) named[name] = columns[column];
  });
  return named;
}

/** The reverse of `nameColumns`. It keeps the lists that it is given. */
export function listColumns<Name extends string>(
  named: Partial<Record<Name, number[]>>,
  names: readonly Name[],
): Columns {
  const columns = names.map((name) => named[name]);
  const count = Math.max(...columns.map((cells) => cells?.length ?? 0));
  if (count > 0) columns[0] ??= new Array<number>(count).fill(0);
  return columns.slice(0, columns.findLastIndex(Boolean) + 1);
}
