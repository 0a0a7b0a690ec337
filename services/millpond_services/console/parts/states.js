// What stands in for content that is loading, absent or refused.

import { fill, h } from "../dom.js";

const TITLES = {
  forbidden: "This key cannot see that",
  not_found: "Not found",
  invalid: "The engine could not read that",
  too_large: "That is too large",
  overloaded: "The engine is busy",
  unavailable: "The engine is not answering",
};

export const empty = (title, ...hint) => h("div.empty", h("h2", title), h("p", hint));
export const notice = (...text) => h("p.notice", { role: "status" }, text);
export const section = (title, ...content) => h("section.panel", h("h2", title), content);

export function failed(error, retry) {
  const passing = !["forbidden", "not_found", "invalid", "too_large"].includes(error.code);
  return h(
    "div.empty.problem",
    { role: "alert" },
    h("h2", TITLES[error.code] ?? "Something went wrong"),
    h("p", error.message),
    passing && h("button", { onclick: retry }, "Try again"),
  );
}

/** An element that fills itself with what `load` resolves to, or with the reason that it cannot. */
export function loading(load) {
  const element = h("div.loads");
  async function attempt() {
    element.ariaBusy = "true";
    fill(element, await load().catch((error) => failed(error, attempt)));
    element.ariaBusy = "false";
  }
  attempt();
  return element;
}

/** A list that starts with the page `first`, and offers more for as long as the answers carry a cursor. */
export function paged(list, first, fetchPage, draw) {
  const foot = h("div.more");
  function add(page) {
    const items = draw(page);
    list.append(...items);
    fill(
      foot,
      page.next_cursor && h("button", { onclick: ({ target }) => more(page.next_cursor, target) }, "Show more"),
    );
    return items;
  }
  async function more(cursor, button) {
    button.disabled = true;
    try {
      add(await fetchPage(cursor))[0]
        ?.querySelector("a")
        ?.focus();
    } catch (error) {
      fill(
        foot,
        failed(error, ({ target }) => more(cursor, target)),
      );
    }
  }
  add(first);
  return [list, foot];
}

/** Names and values. Rows without a value are left out. */
export function facts(rows) {
  const given = rows.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    given.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

export const badge = (state, text = state) => h("span.badge", { "data-state": state }, text);
