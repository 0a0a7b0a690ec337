// Failed records and captures, and parked events, with the buttons that run them again.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, nameOf, when, words } from "../format.js";
import { recordLink } from "../route.js";
import { badge, paged } from "./states.js";

/** Writes what came of it into `outcome`, which outlives the button. */
export function retryButton(label, which, outcome, done = () => {}) {
  async function onclick({ target }) {
    target.ariaBusy = "true";
    try {
      const { count } = await call("system", { action: "retry", ...which });
      fill(outcome, `Sent ${counted(count, "item")} through again.`);
      done();
    } catch (error) {
      fill(
        outcome,
        h("span.refused", error.code === "forbidden" ? "Retrying needs a key with admin access." : error.message),
      );
    }
    target.ariaBusy = "false";
  }
  return h("button", { onclick }, label);
}

/** What failed, and how `retry` names it. */
function subjectOf(failure) {
  const { sr_id, source_id, uri, lane, parked } = failure;
  if (sr_id) return [h("a.entry-link.id", { href: recordLink(failure) }, sr_id), { sr_ids: [sr_id], lane }];
  if (source_id) return [h("bdi", { title: uri }, nameOf(failure) || source_id), { source_ids: [source_id], lane }];
  return [h("span", `parked event ${parked}`), { parked: [parked] }];
}

function row(failure, outcome) {
  const { component, reason, at, lane } = failure;
  const [subject, which] = subjectOf(failure);
  const about = h("div.about", badge("failed", words(component)), h("time", when(at)), lane && h("bdi", lane), subject);
  return h("li.entry", h("div", h("p.reason", reason), about), retryButton("Retry", which, outcome));
}

/** `refresh` redraws only when the list has changed, so that it takes neither focus nor a selection away. */
export function failureList() {
  const [outcome, all, list] = [h("output.aside"), h("span"), h("div")];
  const fetchPage = (cursor) => call("system", { action: "failures", cursor });
  let drawn;

  async function refresh() {
    const first = await fetchPage();
    if (drawn === (drawn = JSON.stringify(first.failures))) return;
    const any = first.failures.length > 0;
    fill(all, any && retryButton("Retry all", {}, outcome));
    fill(
      list,
      any
        ? paged(h("ol.entries"), first, fetchPage, (page) => page.failures.map((each) => row(each, outcome)))
        : h("p.none", "Nothing has failed."),
    );
  }

  return { refresh, element: h("section.failures", h("div.row.summary", h("h2", "Failures"), outcome, all), list) };
}
