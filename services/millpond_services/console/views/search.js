import { call } from "../api.js";
import { box, checkbox, form, h } from "../dom.js";
import { timezone } from "../format.js";
import { entries, nothingStored, readTerms } from "../parts/entries.js";
import { highlighter } from "../parts/highlight.js";
import { scorer } from "../parts/score.js";
import { empty, loading } from "../parts/states.js";
import { go } from "../route.js";

const OPTIONS = { prefer_recent: "Prefer recent", rerank: "Rerank", include_superseded: "Include superseded" };

async function results(params) {
  const options = Object.fromEntries(Object.keys(OPTIONS).map((name) => [name, Boolean(params[name])]));
  const request = {
    action: "find",
    lane: params.lane,
    query: params.q,
    match: readTerms(params.match),
    timezone,
    ...options,
  };
  const fetchPage = (cursor) => call("gather", { ...request, explain: true, cursor });
  const first = await fetchPage();
  if (!first.srs.length) return empty("Nothing found", "Try other words, fewer filters or another lane.");
  return entries(first, fetchPage, { mark: highlighter(params.q), aside: scorer(first.srs) });
}

async function latest({ lane, match }) {
  const fetchPage = (cursor) => call("timeline", { action: "list", lane, match: readTerms(match), cursor });
  const first = await fetchPage();
  if (!first.srs.length)
    return match ? empty("Nothing found", "No record holds every term of the filter.") : nothingStored();
  return [h("h2.heading", "Latest records"), entries(first, fetchPage, { mark: highlighter(match) })];
}

export function search(params) {
  const submit = ({ q, ...rest }) => {
    const id = q.trim().match(/^sr_[0-9a-f]{32}$/)?.[0];
    go(id ? "record" : "search", { lane: params.lane, ...(id ? { id } : { q: q.trim(), ...rest }) });
  };
  const match = { name: "match", id: "match", value: params.match, placeholder: "Must match: word or label:value" };
  const options = Object.entries(OPTIONS).map(([name, label]) => checkbox(name, label, params[name]));
  const question = box("q", params.q, "Question", "Ask a question, or paste a record's id");
  return [
    h("h1.unseen", "Search"),
    form(
      "form.controls",
      submit,
      h("div.row", question, h("button.primary", { id: "find" }, "Search")),
      h("div.row.options", h("input", { ...match, "aria-label": "Must match" }), options),
    ),
    loading(() => (params.q ? results(params) : latest(params))),
  ];
}
