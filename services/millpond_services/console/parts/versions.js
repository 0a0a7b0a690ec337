// A record's history, each version showing what it changed.

import { h } from "../dom.js";
import { when, words } from "../format.js";

const AROUND = 120;

/** Marks the stretch between the words that both texts start with and those that both end with. */
function difference(before, after) {
  const [old, next] = [before, after].map((text) => text.split(/(\s+)/));
  const shortest = Math.min(old.length, next.length);
  let [head, tail] = [0, 0];
  while (head < shortest && old[head] === next[head]) head++;
  while (head + tail < shortest && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
  const [removed, added] = [old, next].map((pieces) => pieces.slice(head, pieces.length - tail).join(""));
  const [lead, rest] = [next.slice(0, head).join(""), next.slice(next.length - tail).join("")];
  return [
    lead.length > AROUND ? `…${lead.slice(-AROUND)}` : lead,
    removed && h("del", removed),
    added && h("ins", added),
    rest.length > AROUND ? `${rest.slice(0, AROUND)}…` : rest,
  ];
}

function changes(before, { content, properties = [] }) {
  const had = before?.properties ?? [];
  const only = (tag, these, those) => these.filter((each) => !those.includes(each)).map((each) => h(tag, each));
  const chips = [only("del.chip", had, properties), only(before ? "ins.chip" : "span.chip", properties, had)].flat();
  return [
    before?.content !== content &&
      h("div.content", { dir: "auto" }, before ? difference(before.content, content) : content),
    chips.length > 0 && h("div.chips", chips),
  ];
}

/** A function that draws pages of `history`, which come oldest first. */
export function versionDrawer() {
  let before;
  return ({ events }) =>
    events.map((event) => {
      const isVersion = event.content !== undefined;
      const what = words(event.event_type.replace(/^(record|sr)[._]/, ""));
      const shown = isVersion && changes(before, event);
      if (isVersion) before = event;
      return h(
        "li",
        h("b", isVersion ? `Version ${event.version}` : what),
        h("span.aside", when(event.at), event.note && ` · ${event.note}`),
        shown,
      );
    });
}
