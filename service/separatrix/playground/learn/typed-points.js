// From typed or pasted text to points.

/** @import { Label, PointSet, Setup } from "../types.js" */
import { count } from "../core/format.js";
import { frameOf } from "./geometry.js";
import { MOST_EDITABLE } from "./runs.js";

/**
 * Reads a number as a book or a spreadsheet writes it, such as −2, +1 or 0,5. Any other text gives NaN.
 * @param {string} text
 */
export function numberIn(text) {
  const plain = text.trim().replace(/[−–]/g, "-").replace(",", ".");
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) && Number.isFinite(Number(plain)) ? Number(plain) : NaN;
}

/** @param {string} line */
function cellsIn(line) {
  const separator = ["\t", ";", "|", "&"].find((each) => line.includes(each));
  const bare = line.replace(/^\s*\||(\||\\\\)\s*$/g, "");
  if (separator) return bare.split(separator).map((cell) => cell.trim());
  return bare.split(/[\s,()[\]]+/).filter(Boolean);
}

/**
 * Splits the lines of a spreadsheet, a CSV file, a Markdown table or a book. A first line of words names the axes.
 * @param {string} text
 * @param {string[]} names
 */
export function tableIn(text, names) {
  const cells = text
    .split(/[\r\n]+/)
    .filter((line) => /[^\s|:-]/.test(line))
    .map(cellsIn);
  const wrong = cells.findIndex((row) => row.length !== 3);
  if (wrong >= 0) {
    throw new Error(`Each pasted line needs two coordinates and a class, but one is “${cells[wrong].join(" ")}”.`);
  }
  const first = cells[0]?.slice(0, 2);
  const hasHeader = first?.every((cell) => cell && Number.isNaN(numberIn(cell)));
  const rows = hasHeader ? cells.slice(1) : cells;
  checkSize(rows.length);
  return { names: hasHeader && first[0] !== first[1] ? first : names, cells: rows };
}

/** @param {number} size */
function checkSize(size) {
  if (size <= MOST_EDITABLE) return;
  throw new Error(`The plot takes ${MOST_EDITABLE} points, and these are ${count(size)}. Open them in Your data.`);
}

/**
 * @param {{ names: string[], cells: string[][] }} table Its empty rows are passed over.
 * @param {Setup["data"]} present Its classes stay if the table has no others, and only one of them or all.
 * @returns {PointSet}
 */
export function pointsIn({ names, cells }, present) {
  const rows = cells.flatMap((row, index) => {
    const [across, up, label] = row.map((cell) => cell.trim());
    if (!across && !up && !label) return [];
    const x = [across, up].map(numberIn);
    const axis = x.findIndex(Number.isNaN);
    if (axis >= 0) throw new Error(`Row ${index} needs a number for ${names[axis]}, such as −1.5.`);
    if (!label) throw new Error(`Row ${index} needs a class, such as 1 or −1.`);
    return { x, label };
  });
  if (!rows.length) throw new Error("The table is empty. Type or paste some points.");
  checkSize(rows.length);

  const known = present.points ? present.classes : [];
  const areNumbers = rows.every(({ label }) => !Number.isNaN(numberIn(label)));
  /** @type {(text: string) => Label} */
  const read = areNumbers ? numberIn : String;
  const areKnown = rows.every(({ label }) => known.some((each) => String(each) === String(read(label))));
  const points = rows.map(({ x, label }) => ({
    x,
    label: (areKnown ? known.find((each) => String(each) === String(read(label))) : null) ?? read(label),
  }));
  const found = [...new Set(points.map(({ label }) => label))].sort((first, second) => (first < second ? -1 : 1));
  const common = { sample: null, names, points, frame: frameOf(points.map(({ x }) => x)) };
  if (present.points && areKnown && [1, known.length].includes(found.length)) return { ...present, ...common };
  if (found.length === 1) throw new Error(`Every point is of class ${found[0]}. Add one of another class.`);
  return { ...common, classes: found, positive: found[1] };
}
