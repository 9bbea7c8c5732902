// Numbers and names as a clinician reads them.

/** No model is certain, so this is never 0% or 100%. */
export function percent(share, decimals = 0) {
  const least = 10 ** -decimals;
  if (share * 100 < least) return `<${least.toFixed(decimals)}%`;
  if (share * 100 > 100 - least) return `>${(100 - least).toFixed(decimals)}%`;
  return `${(share * 100).toFixed(decimals)}%`;
}

export function percentRange({ low, high }) {
  const [from, to] = [percent(low), percent(high)];
  return from === to ? from : `${from} to ${to}`;
}

const withMinus = (text) => text.replace(/^-/, "−");

export const number = (value) => withMinus(String(value));

export const fixed = (value, decimals = 2) =>
  withMinus(Number(value.toFixed(decimals)).toFixed(decimals));

export const count = (value) => value.toLocaleString("en");

export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export const words = (name) => name.replace(/(?<=[^\s_])_(?=[^\s_])/g, " ");

/** A name with capitals of its own, such as pT1, keeps them. */
export const titled = (name) =>
  name === name.toLowerCase() ? words(name).replace(/^[a-z]/, (c) => c.toUpperCase()) : words(name);

export const listed = (items, type = "conjunction") =>
  new Intl.ListFormat("en-GB", { type }).format(items);

const DAY = { day: "numeric", month: "short", year: "numeric" };

/** A date in ISO 8601, which is the same day in every time zone. */
export const day = (date) =>
  new Date(date).toLocaleDateString("en-GB", { ...DAY, timeZone: "UTC" });

export const moment = (time) =>
  new Date(time).toLocaleString("en-GB", {
    ...DAY,
    hour: "2-digit",
    minute: "2-digit",
    timeZoneName: "short",
  });
