// A score and its parts. It knows no signal by name, and a part may be negative.

import { h } from "../dom.js";
import { words } from "../format.js";

const COLOURS = 6;
const NAMED = 3;

const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const weight = (entry) => Object.values(entry.explain ?? {}).reduce((sum, value) => sum + Math.abs(value), 0);
const bySize = (entry) => Object.entries(entry.explain ?? {}).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));

/** A function that draws an entry's score, on one scale and with one colour for a signal across all of `entries`. */
export function scorer(entries) {
  const scale = Math.max(...entries.map(weight)) || 1;
  const names = [...new Set(entries.flatMap((entry) => bySize(entry).map(([name]) => name)))];
  const look = (name, value) => ({
    "--colour": `var(--series-${Math.min(COLOURS, names.indexOf(name) + 1 || COLOURS)})`,
    "--share": Math.abs(value) / scale,
    "data-negative": value < 0,
  });
  const part = ([name, value]) => h("span.part", look(name, value), h("span", words(name)), h("b", signed(value)));

  return (entry) => {
    const parts = bySize(entry).filter(([, value]) => Math.abs(value) >= 0.005);
    const bar = h(
      "span.stack",
      parts.map(([name, value]) => h("i", { ...look(name, value), title: words(name) })),
    );
    const rest = parts.slice(NAMED);
    return h(
      "div.score",
      h("div.total", h("b", entry.score.toFixed(2)), bar),
      parts.slice(0, NAMED).map(part),
      rest.length > 0 && h("details", h("summary", `${rest.length} more`), rest.map(part)),
    );
  };
}
