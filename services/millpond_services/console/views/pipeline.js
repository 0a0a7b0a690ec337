import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { number, words } from "../format.js";
import { failureList } from "../parts/failures.js";
import { Readings, stages } from "../parts/stages.js";
import { badge, facts, failed, notice, section } from "../parts/states.js";

const EVERY_MS = 1000;
const TOTALS = { records: "records", pending: "on their way", waiting: "waiting for a sweep", failed: "failed" };
const PLUGIN_STATES = { up: "done", down: "failed" };

/** Other parts of the engine report whatever they like. */
function anything(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") return number(value, 2);
  if (value === null || typeof value === "string") return value;
  if (!Object.keys(value).length) return "none";
  return Array.isArray(value)
    ? value.map((each) => h("div", anything(each)))
    : facts(Object.entries(value).map(([name, each]) => [words(name), anything(each)]));
}

function totals(status) {
  const total = ([name, label]) =>
    h("div", { "data-state": name === "failed" && status.failed > 0 && "failed" }, h("b", number(status[name])), label);
  return h("div.totals", Object.entries(TOTALS).map(total), h("span.aside", `profile ${status.profile}`));
}

function reports({ plugins, details }) {
  const states = Object.entries(plugins).map(([name, { state }]) => [
    name,
    badge(PLUGIN_STATES[state] ?? state, state),
  ]);
  return [
    section("Plugins", facts(states)),
    Object.entries(details).map(([name, report]) => section(words(name), anything(report))),
  ];
}

export function pipeline(_params, signal) {
  const [trouble, live, more] = [h("div.trouble"), h("div.live"), h("div.reports")];
  const readings = new Readings();
  const failures = failureList();
  let mayReadStatus = true;
  let timer;

  async function readStatus() {
    try {
      const status = await call("system", { action: "status" });
      readings.add(status.components);
      fill(live, totals(status), stages(status.components, readings));
      fill(more, reports(status));
    } catch (error) {
      if (error.code !== "forbidden") throw error;
      mayReadStatus = false;
      fill(
        live,
        notice("The pipeline's counts cover every lane, so a key limited to lanes sees only its own failures."),
      );
    }
  }

  async function refresh() {
    try {
      if (!document.hidden) await Promise.all([mayReadStatus && readStatus(), failures.refresh()]);
      fill(trouble);
    } catch (error) {
      if (!trouble.firstChild) fill(trouble, failed(error, refresh));
    }
    clearTimeout(timer);
    if (!signal.aborted) timer = setTimeout(() => signal.aborted || refresh(), EVERY_MS);
  }

  refresh();
  return h("div.pipeline", h("h1.unseen", "Pipeline"), trouble, live, failures.element, more);
}
