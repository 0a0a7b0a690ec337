// The pipeline's components in a row, each with its rate, backlog and failures.

import { h, svg } from "../dom.js";
import { duration, number, words } from "../format.js";
import { badge } from "./states.js";

const KEPT = 60;
const SMOOTHED = 3;

/** Remembers the last minute of `status`, since the engine reports totals and a rate is their difference. */
export class Readings {
  #readings = [];

  add(components) {
    const passed = Object.entries(components).map(([name, { done, skipped, failed }]) => [
      name,
      done + skipped + failed,
    ]);
    this.#readings = [...this.#readings.slice(-KEPT), { at: performance.now() / 1000, passed: new Map(passed) }];
  }

  /** Records a second, oldest first. */
  rates(name) {
    return this.#readings.slice(1).map((reading, index) => {
      const before = this.#readings[Math.max(0, index + 1 - SMOOTHED)];
      return Math.max(0, (reading.passed.get(name) - before.passed.get(name)) / (reading.at - before.at)) || 0;
    });
  }
}

function sparkline(rates) {
  const highest = Math.max(1, ...rates);
  const values = [...Array(KEPT - rates.length).fill(0), ...rates];
  const points = values.map((rate, index) => `${index},${(19 - (17 * rate) / highest).toFixed(2)}`).join(" ");
  const frame = { viewBox: `0 0 ${KEPT - 1} 20`, preserveAspectRatio: "none", "aria-hidden": "true" };
  return svg(
    "svg.spark",
    frame,
    svg("polygon", { points: `0,20 ${points} ${KEPT - 1},20` }),
    svg("polyline", { points }),
  );
}

function stage(name, { done, pending, skipped, failed }, rates) {
  const rate = rates.at(-1) ?? 0;
  const state = failed ? "failed" : pending || rate ? "pending" : skipped ? "skipped" : "done";
  const lag = !pending ? "none" : rate ? duration(pending / rate) : "waiting";
  const line = (label, value) => h("div.line", h("span", label), h("b", value));
  return h(
    "li.stage",
    { "data-state": state, "data-name": name, "data-flowing": rate > 0 },
    h("h3", { title: name }, words(name.replace(/^(plugin|agent)_/, ""))),
    h("div.rate", h("b", number(rate, rate < 10 ? 1 : 0)), " /s"),
    sparkline(rates),
    line("done", number(done)),
    line("to do", number(pending)),
    line("lag", lag),
    failed > 0 && badge("failed", `${number(failed)} failed`),
    skipped > 0 && badge("skipped", `${number(skipped)} skipped`),
  );
}

export function stages(components, readings) {
  return h(
    "ol.stages",
    { "aria-label": "Components, in order" },
    Object.entries(components).map(([name, counts]) => stage(name, counts, readings.rates(name))),
  );
}
