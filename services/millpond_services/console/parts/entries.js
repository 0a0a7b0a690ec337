// Records in a list.

import { h } from "../dom.js";
import { nameOf, shortened, when } from "../format.js";
import { link, recordLink } from "../route.js";
import { empty, notice, paged } from "./states.js";

const CHIPS = 8;

/** Terms are separated by spaces; quotes keep one together. */
export function readTerms(text = "") {
  const terms = text.match(/(?:"(?:[^"]|"")*"|\S)+/g) ?? [];
  return terms
    .map((term) => term.replace(/"((?:[^"]|"")*)"/g, (_, inner) => inner.replaceAll('""', '"')))
    .filter(Boolean);
}

const writeTerm = (term) => (/[\s"]/.test(term) ? `"${term.replaceAll('"', '""')}"` : term);

/** A link to the records of `lane` that hold the term. */
export function chip(term, lane, ...content) {
  return h("a.chip", { href: link("timeline", { lane, match: writeTerm(term) }), title: term }, content);
}

export function propertyChip(property, lane) {
  const colon = property.indexOf(":");
  return chip(property, lane, colon > 0 && h("span", property.slice(0, colon + 1)), property.slice(colon + 1));
}

function entry(record, { mark = (text) => text, aside, time }) {
  const at = time?.(record) ?? record.occurred_at ?? record.ingested_at;
  const name = nameOf(record);
  const hidden = record.properties.length - CHIPS;
  const text = h(
    "a.entry-link",
    { href: recordLink(record), dir: "auto" },
    mark(record.excerpt),
    record.truncated && " …",
  );
  const about = h(
    "div.about",
    h("time", { datetime: at }, when(at)),
    name && h("bdi", { title: record.uri ?? name }, shortened(name, 60)),
    record.version > 0 && h("span", `version ${record.version}`),
    record.superseded_by && h("span", "superseded"),
    record.properties.slice(0, CHIPS).map((property) => propertyChip(property, record.lane)),
    hidden > 0 && h("span", `and ${hidden} more`),
  );
  return h("li.entry", h("div", text, about), aside?.(record));
}

/** `look` may give `mark` (of an excerpt), `aside` and `time` (of a record). */
export function entries(first, fetchPage, look = {}) {
  const lacking = first.degraded?.join(", ");
  return [
    lacking && notice(`Answered without ${lacking}, so some records may be missing or out of order.`),
    paged(h("ol.entries"), first, fetchPage, (page) => page.srs.map((record) => entry(record, look))),
  ];
}

export const nothingStored = () =>
  empty(
    "Nothing in this lane yet",
    "Add some files with ",
    h("code", "millpond ingest PATH"),
    ", or choose another lane.",
  );
