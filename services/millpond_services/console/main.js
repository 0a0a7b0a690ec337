// The frame around the views: signing in, the lane, the theme, and drawing whichever view the address names.

import { call, key } from "./api.js";
import { fill, h } from "./dom.js";
import { number } from "./format.js";
import { keepFocus, listenForKeys } from "./keyboard.js";
import { empty, failed } from "./parts/states.js";
import { current, go, link } from "./route.js";
import { entities } from "./views/entities.js";
import { pipeline } from "./views/pipeline.js";
import { record } from "./views/record.js";
import { search } from "./views/search.js";
import { signIn } from "./views/sign-in.js";
import { timeline } from "./views/timeline.js";

const TABS = { search: "Search", timeline: "Timeline", entities: "Entities", pipeline: "Pipeline" };
const VIEWS = new Map(Object.entries({ search, timeline, entities, pipeline, record }));
const THEMES = ["auto", "light", "dark"];

const one = (selector) => document.querySelector(selector);
const main = one("main");
let showing = new AbortController();
let lanes = null;

function askForKey(problem) {
  showing.abort();
  key.forget();
  lanes = null;
  one("#bar").hidden = true;
  fill(main, signIn(problem, show)).querySelector("input").focus();
}

/** The key is taken out of the address at once, so that it is not bookmarked or copied with a link. */
function takeKeyFromAddress() {
  if (!location.hash.startsWith("#key=")) return;
  key.set(new URLSearchParams(location.hash.slice(1)).get("key"));
  history.replaceState(null, "", "#/search");
  lanes = null;
}

const readLanes = async () => (await call("system", { action: "lanes", page_size: 1000 })).lanes;

function drawLanes(chosen) {
  const listed = !chosen || lanes.some(({ lane }) => lane === chosen) ? lanes : [{ lane: chosen }, ...lanes];
  const label = ({ lane, records }) => (records ? `${lane} (${number(records)})` : lane);
  const options = listed.map((each) => h("option", { value: each.lane, selected: each.lane === chosen }, label(each)));
  fill(
    one("#lane"),
    !chosen && h("option", { disabled: true, selected: true }, "None yet"),
    options,
    new Option("Another…", ""),
  );
}

function drawBar(view, lane) {
  const tab = ([name, title]) =>
    h("a", { href: link(name), id: `tab-${name}`, "aria-current": name === view && "page" }, title);
  fill(one("nav"), Object.entries(TABS).map(tab));
  drawLanes(lane);
  one(".lane").hidden = view === "entities" || view === "pipeline";
  one("#bar").hidden = false;
  document.title = `${TABS[view] ?? "Record"} · Millpond`;
}

async function show() {
  takeKeyFromAddress();
  if (!key.get()) return askForKey();
  showing.abort();
  const { signal } = (showing = new AbortController());
  // The lanes of a moment ago serve at once; only the first view waits for them.
  const fresh = readLanes();
  try {
    if (!lanes?.length) lanes = await fresh;
  } catch (error) {
    return signal.aborted || fill(main, failed(error, show));
  }
  if (signal.aborted) return;
  const { view, params } = current();
  // An id needs no lane beside it, and may lie in any.
  if (view !== "record") params.lane ??= (lanes.find(({ lane }) => lane === "default") ?? lanes[0])?.lane;
  keepFocus();
  drawBar(view, params.lane);
  fill(main, VIEWS.get(view)?.(params, signal) ?? empty("No such page", "Choose a view above."));
  main.focus({ preventScroll: true });
  const redraw = (found) => {
    if (signal.aborted || JSON.stringify(found) === JSON.stringify(lanes)) return;
    lanes = found;
    drawLanes(params.lane);
  };
  fresh.then(redraw, () => {});
}

function chooseLane({ target }) {
  const { view, params } = current();
  const lane = target.value || prompt("The lane's name") || params.lane;
  go(view === "record" ? "search" : view, view === "record" ? { lane } : { ...params, lane });
}

function setTheme(theme) {
  localStorage.setItem("millpond.theme", theme);
  document.documentElement.dataset.theme = theme;
  one("#theme").textContent = `Theme: ${theme}`;
}

setTheme(localStorage.getItem("millpond.theme") ?? "auto");
one("#theme").onclick = () =>
  setTheme(THEMES[(THEMES.indexOf(document.documentElement.dataset.theme) + 1) % THEMES.length]);
one("#lane").onchange = chooseLane;
one("#leave").onclick = () => askForKey();
addEventListener("refused", () => askForKey("The engine did not accept that key. It may be mistyped or revoked."));
addEventListener("hashchange", show);
listenForKeys(Object.keys(TABS));
show();
