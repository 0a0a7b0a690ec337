import { call } from "../api.js";
import { box, checkbox, form, h, select } from "../dom.js";
import { counted, number, when } from "../format.js";
import { neighbourhood, shortName } from "../parts/neighbourhood.js";
import { empty, facts, loading, notice, paged, section } from "../parts/states.js";
import { go, link, recordLink } from "../route.js";

const ID = /^[\w-]+(\.[\w-]+){5}$/;
const DRAWN = 60;
const DEPTHS = { 1: "1 step", 2: "2 steps", 3: "3 steps" };
const DIRECTIONS = { both: "Both directions", out: "Outgoing", in: "Incoming" };

function row({ id, triples, updated_at }) {
  const about = h("div.about", h("time", when(updated_at)), h("span", counted(triples.length, "triple")));
  return h("li.entry", h("div", h("a.entry-link", { href: link("entities", { id }) }, id), about));
}

async function listing({ prefix }) {
  const fetchPage = (cursor) =>
    call("entity", { action: "list", prefix: prefix && `${prefix.replace(/\*$/, "")}*`, cursor });
  const [first, { groups, total }] = await Promise.all([
    fetchPage(),
    call("entity", { action: "count", by: "type", page_size: 30 }),
  ]);
  if (!total)
    return empty("No entities yet", "Publish one to an entity port, or create one with ", h("code", "e_entity"), ".");
  const list = first.entities.length
    ? paged(h("ol.entries"), first, fetchPage, (page) => page.entities.map(row))
    : empty("Nothing found", "No entity's id begins with that.");
  const types = groups.map(({ value, count }) =>
    h(
      "div.line",
      h("a.entry-link", { href: link("entities", { prefix: `${value}.` }) }, value),
      h("span", number(count)),
    ),
  );
  return h("div.columns", h("div", list), section(`${counted(total, "entity", "entities")}, by type`, types));
}

function triple({ subject, predicate, object, source, confidence }, id) {
  const text = typeof object === "string" ? object : JSON.stringify(object);
  const notes = [
    subject && subject !== id && `of ${subject}`,
    source && `from ${source}`,
    confidence < 1 && `confidence ${confidence}`,
  ];
  const value = ID.test(text) ? h("a", { href: link("entities", { id: text }) }, text) : text;
  return [predicate, [value, " ", h("span.aside", notes.filter(Boolean).join(", "))]];
}

async function one(params) {
  const { id, direction, direct } = params;
  const around = { id, direction, depth: Number(params.depth ?? 1), hierarchy: !direct, page_size: DRAWN };
  const [
    {
      entities: [state],
    },
    near,
  ] = await Promise.all([
    call("entity", { action: "read", ids: [id] }),
    call("entity", { action: "neighbors", ...around }),
  ]);
  const href = (neighbour, record) => (record ? recordLink(record) : link("entities", { ...params, id: neighbour.id }));
  const controls = form(
    "form.row.options",
    (fields) => go("entities", { id, ...fields }),
    select("depth", "Depth", DEPTHS, params.depth),
    select("direction", "Direction", DIRECTIONS, direction),
    checkbox("direct", "Leave out containers and siblings", direct),
  );
  const drawing = near.neighbors.length ? neighbourhood(near, href) : h("p.none", "No neighbours.");
  const stated = state?.triples.length ? facts(state.triples.map((each) => triple(each, id))) : h("p.none", "None.");
  return [
    h(
      "div.title",
      h("h2", shortName(id)),
      h("span.id", id, state && ` · version ${state.version} · ${when(state.updated_at)}`),
    ),
    near.next_cursor && notice(`The nearest ${DRAWN} neighbours are drawn. Narrow the walk to see others.`),
    h("div.panels", section("Neighbourhood", controls, drawing), section("Triples", stated)),
  ];
}

export function entities(params) {
  const submit = ({ text }) => go("entities", ID.test(text.trim()) ? { id: text.trim() } : { prefix: text.trim() });
  const input = box("text", params.id ?? params.prefix, "Id or prefix", "An entity's id, or how it begins");
  return [
    h("h1.unseen", "Entities"),
    form("form.controls", submit, h("div.row", input, h("button.primary", { id: "find" }, "Look up"))),
    loading(() => (params.id ? one(params) : listing(params))),
  ];
}
