// The cycles of a date: what each is called, and the marks on its axis.

/** @import { Term } from "../types.js" */

/** @type {Record<NonNullable<Term["period"]>, { name: string, ticks: [number, string][] }>} */
export const CYCLES = {
  day: { name: "hour", ticks: [0, 4, 8, 12, 16, 20].map((hour) => [hour, `${hour}:00`]) },
  week: { name: "weekday", ticks: ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].map((name, day) => [day, name]) },
  year: {
    name: "time of year",
    ticks: ["Jan", "Mar", "May", "Jul", "Sep", "Nov"].map((name, at) => [Date.UTC(1970, 2 * at) / 86_400_000, name]),
  },
};

/**
 * Returns a name for each of a term's axes. These tell one column's terms apart.
 * @param {Term} term
 */
export const sidesOf = ({ columns, period, sides }) =>
  period ? [`${columns[0]} (${CYCLES[period].name})`] : (sides ?? columns);
