// Counts over time. Dragging across the bars, or Shift and the arrow keys, selects a stretch.

import { h } from "../dom.js";
import { counted, justBefore, moment, number, period } from "../format.js";

const TICKS = 5;
const CLOCK = { hour: "numeric", minute: "2-digit" };
const DAY = { day: "numeric", month: "short" };
const LABELS = {
  minute: CLOCK,
  hour: { ...DAY, hour: "numeric" },
  month: { month: "short", year: "numeric" },
  year: { year: "numeric" },
};

/** `choose(start, last)` gets the bounds of a selection, and nothing when the person backs out. */
export function histogram({ buckets, grain }, choose) {
  const highest = Math.max(...buckets.map(({ count }) => count));
  const bars = buckets.map(({ count }) => h("div.bar", { "--height": count / highest, "data-empty": !count }));
  const hint = "Drag to zoom in";
  const readout = h("output", hint);
  let anchor = null;
  let at = buckets.length - 1;
  let dragging = false;

  const range = () => [Math.min(anchor ?? at, at), Math.max(anchor ?? at, at)];
  const bounds = () => [buckets[range()[0]].start, justBefore(buckets[range()[1]].end)];

  function move(to, extend) {
    anchor = extend ? (anchor ?? at) : null;
    at = Math.max(0, Math.min(buckets.length - 1, to));
    const [first, last] = range();
    bars.forEach((bar, index) => bar.classList.toggle("chosen", index >= first && index <= last));
    const total = buckets.slice(first, last + 1).reduce((sum, { count }) => sum + count, 0);
    readout.textContent = `${period(...bounds())}: ${counted(total, "record")}`;
  }

  function rest() {
    dragging = false;
    for (const bar of bars) bar.classList.remove("chosen");
    readout.textContent = hint;
  }

  function under(event) {
    const { left, width } = plot.getBoundingClientRect();
    return Math.floor(((event.clientX - left) / width) * buckets.length);
  }

  function onkeydown(event) {
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: Infinity }[event.key];
    if (to !== undefined) move(to, event.shiftKey);
    else if (event.key === "Enter") choose(...bounds());
    else if (event.key === "Escape") choose();
    else return;
    event.preventDefault();
  }

  const plot = h(
    "div.plot",
    {
      id: "histogram",
      tabindex: 0,
      role: "application",
      "aria-label": "Records over time. Arrow keys move, Shift selects, Enter zooms in, Escape zooms out.",
      onkeydown,
      onfocus: () => !dragging && plot.matches(":focus-visible") && move(at, false),
      onblur: rest,
      onpointerdown(event) {
        if (event.button) return;
        dragging = true;
        plot.setPointerCapture(event.pointerId);
        move(under(event), false);
      },
      onpointermove: (event) => move(under(event), dragging),
      onpointerup: () => dragging && choose(...bounds()),
      onpointercancel: rest,
      onpointerleave: rest,
    },
    bars,
  );

  const every = Math.ceil(buckets.length / TICKS);
  const label = ({ start }) => moment(start).toLocaleString(undefined, LABELS[grain] ?? DAY);
  const ticks = buckets.map((bucket, index) =>
    h("span", index % every === 0 && index + every / 2 <= buckets.length && label(bucket)),
  );
  return h(
    "figure.histogram",
    { "--bars": buckets.length },
    h("figcaption", readout, h("span", `tallest bar ${number(highest)}`)),
    plot,
    h("div.ticks", { "aria-hidden": "true" }, ticks),
  );
}
