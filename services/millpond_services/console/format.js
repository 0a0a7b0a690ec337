// Numbers and times, in the browser's language and zone.

export const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;

export const number = (value, digits = 0) => value.toLocaleString(undefined, { maximumFractionDigits: digits });
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
export const words = (name) => name.replaceAll("_", " ");
export const shortened = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);

export const isDate = (text) => /^\d{4}-\d\d-\d\d$/.test(text);

/** A calendar date is the same date in every zone; `new Date` alone would read it as UTC. */
export const moment = (text) => new Date(isDate(text) ? `${text}T00:00` : text);

export function when(text) {
  const at = moment(text);
  if (Number.isNaN(at.getTime())) return text;
  const midnight = !(at.getHours() || at.getMinutes() || at.getSeconds());
  return at.toLocaleString(undefined, { dateStyle: "medium", timeStyle: midnight ? undefined : "short" });
}

/** The last day or instant before an excluded end, which is what `end_date` takes. */
export function justBefore(end) {
  const last = new Date(Date.parse(end) - 1).toISOString();
  return isDate(end) ? last.slice(0, 10) : last.replace("Z", "999Z");
}

export function period(start, last) {
  if (!start || !last) return start ? `from ${when(start)}` : `until ${when(last)}`;
  return when(start) === when(last) ? when(start) : `${when(start)} – ${when(last)}`;
}

export function duration(seconds) {
  const [size, unit] = seconds < 90 ? [1, "s"] : seconds < 5400 ? [60, "min"] : [3600, "h"];
  return `${number(Math.max(1, seconds / size))} ${unit}`;
}

/** What a person calls a record or a capture: its file's name, or else its address or key. */
export function nameOf({ uri, key }) {
  if (!uri?.startsWith("file:")) return uri ?? key;
  const name = uri.split("#")[0].split("/").at(-1);
  try {
    return decodeURIComponent(name);
  } catch {
    return name; // It is not UTF-8.
  }
}
