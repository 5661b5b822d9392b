// Numbers and times as people read them. A missing value is a dash.

export const NONE = "–";
const ROUNDING_NOISE = 1e-14;
const isMissing = (value) => value === null || value === undefined;
const written = (value, options) => (isMissing(value) ? NONE : value.toLocaleString("en", options).replace("-", "−"));

/** A count or a cost: whole where it is large. */
export const amount = (value) =>
  written(value, Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

/** A metric's value: three decimals for the usual range, else a few significant digits. */
export function score(value, options = {}) {
  const size = Math.abs(value);
  if (size > 0 && size < ROUNDING_NOISE) return score(0, options);
  if (size >= 10 || (size > 0 && size < 0.001)) {
    const notation = size >= 1e9 || size < 1e-5 ? "scientific" : "standard";
    return written(value, { ...options, notation, maximumSignificantDigits: size < 1 ? 2 : 4 });
  }
  return written(value, { ...options, minimumFractionDigits: 3, maximumFractionDigits: 3 });
}

/** A value from the user's data, with every digit that it was given. */
export const exact = (value) => written(value, { maximumSignificantDigits: Number.isInteger(value) ? 21 : 15, useGrouping: "min2" });

export const signed = (value) => score(value, { signDisplay: "exceptZero" });
export const pValue = (p) => (p < 0.001 ? "p < 0.001" : `p = ${p.toFixed(3)}`);
export const plural = (count, one, many = `${one}s`) => `${amount(count)} ${count === 1 ? one : many}`;
export const listed = (names, most) => names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
export const words = (name) => name.replaceAll("_", " ");
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

function inUnits(value, units) {
  const [size, unit] = units.findLast(([size]) => value >= size) ?? units[0];
  return `${written(value / size, { maximumSignificantDigits: value / size < 100 ? 2 : 3 })} ${unit}`;
}

const TIME_UNITS = [[1e-6, "µs"], [1e-3, "ms"], [1, "s"], [60, "min"], [3600, "h"], [86400, "d"]];
const SIZE_UNITS = [[1024, "KiB"], [1024 ** 2, "MiB"], [1024 ** 3, "GiB"]];

export const duration = (seconds) => (seconds ? inUnits(seconds, TIME_UNITS) : NONE);
export const bytes = (count) => inUnits(count, SIZE_UNITS);
export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

export const axisTitle = (axis) => (axis === "seen" ? "rows seen" : words(axis));
