// Numbers as people write them.

export function number(value) {
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e9)) return value.toExponential(2).replaceAll("-", "−");
  return String(Number(size >= 1000 ? value.toFixed(0) : value.toPrecision(4))).replace("-", "−");
}

export const factor = (value) => (value < 0 ? `(${number(value)})` : number(value));
export const count = (value) => value.toLocaleString("en");
export const percent = (share) => `${Number((100 * share).toFixed(1))}%`;

export function list(values, most = 4, write = number) {
  return [...values.slice(0, most).map(write), ...(values.length > most ? ["…"] : [])].join(", ");
}

export const vector = (values) => `(${list(values)})`;
