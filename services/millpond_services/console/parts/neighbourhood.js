// An entity's neighbours as a two-sided tree: what points at it on the left, what it points at on the right.
// Every leaf has a row to itself, so no two labels can overlap.

import { h, svg } from "../dom.js";
import { shortened } from "../format.js";

const [WIDTH, HEIGHT, COLUMN, ROW] = [168, 38, 216, 46];
const KINDS = { entity: "entity", container: "container", record: "record", missing: "named, but has no state" };

/** The parts that tell it from its neighbours: type and instance, or what a container groups. */
export function shortName(id) {
  const parts = id.split(".");
  const group = id.match(/\.group(\.container(\.level)?)?$/);
  return group && parts.length === 6 ? `${id.slice(0, group.index).split(".").at(-1)}.*` : parts.slice(-2).join(".");
}

/** Gives each node an `x` and a `y`. `neighbors` come nearest first. */
function lay(id, neighbors) {
  const nodes = new Map([[id, { id, x: 0, y: 0, children: [] }]]);
  for (const each of neighbors) {
    const parent = nodes.get(each.via);
    const side = Math.sign(parent.x) || (each.direction === "in" ? -1 : 1);
    nodes.set(each.id, { ...each, x: side * each.depth * COLUMN, children: [] });
    parent.children.push(nodes.get(each.id));
  }
  for (const side of [-1, 1]) {
    let rows = 0;
    const place = (node) => {
      const below = node.children.map(place);
      return (node.y = below.length ? (below[0] + below.at(-1)) / 2 : rows++ * ROW);
    };
    const onSide = (node) => Math.sign(node.x) === side;
    nodes.get(id).children.filter(onSide).forEach(place);
    for (const node of [...nodes.values()].filter(onSide)) node.y -= ((rows - 1) * ROW) / 2;
  }
  return nodes;
}

function curve(from, to, predicate) {
  const reach = Math.sign(to.x - from.x) * (WIDTH / 2 + 1);
  const [start, end] = [from.x + reach, to.x - reach];
  const middle = (start + end) / 2;
  const d = `M${start},${from.y} C${middle},${from.y} ${middle},${to.y} ${end},${to.y}`;
  return svg("path.edge", { d, "marker-end": "url(#arrow)" }, svg("title", predicate));
}

function card({ x, y }, name, note) {
  const place = { x: x - WIDTH / 2, y: y - HEIGHT / 2, height: HEIGHT };
  const labels = [
    svg("text", { x: 9, y: note ? 31 : 23.5 }, shortened(name, 19)),
    note && svg("text.predicate", { x: 9, y: 15 }, shortened(note, 26)),
  ];
  // An inner svg clips labels whose letters are wide.
  return [svg("rect", { ...place, width: WIDTH, rx: 7 }), svg("svg", { ...place, width: WIDTH - 4 }, labels)];
}

/** `href(neighbour, record)` says where each one leads. */
export function neighbourhood({ id, neighbors, edges, srs }, href) {
  const nodes = lay(id, neighbors);
  const records = new Map(srs.map((record) => [record.sr_id, record]));
  const span = (axis, size) => {
    const places = [...nodes.values()].map((node) => node[axis]);
    return [Math.min(...places) - size / 2 - 4, Math.max(...places) - Math.min(...places) + size + 8];
  };
  const [[left, width], [top, height]] = [span("x", WIDTH), span("y", HEIGHT)];

  function neighbour(each) {
    const record = records.get(each.id);
    const attributes = { href: href(each, record), "data-kind": each.kind };
    return svg(
      "a",
      attributes,
      svg("title", `${each.predicate}: ${each.id}`),
      card(nodes.get(each.id), record?.excerpt ?? shortName(each.id), each.predicate),
    );
  }

  const arrow = { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" };
  const drawing = svg(
    "svg.graph",
    {
      viewBox: `${left} ${top} ${width} ${height}`,
      "--width": `${width}px`,
      role: "group",
      "aria-label": "Neighbours",
    },
    svg("marker", arrow, svg("path", { d: "M0,0 8,4 0,8z" })),
    edges.map(
      ({ subject, object, predicate }) =>
        nodes.has(subject) && nodes.has(object) && curve(nodes.get(subject), nodes.get(object), predicate),
    ),
    svg("g.centre", card(nodes.get(id), shortName(id))),
    neighbors.map(neighbour),
  );
  const frame = h("div.drawing", drawing);
  requestAnimationFrame(() => (frame.scrollLeft = (-left / width) * frame.scrollWidth - frame.clientWidth / 2));
  const kinds = Object.entries(KINDS).filter(([kind]) => neighbors.some((each) => each.kind === kind));
  return [
    frame,
    h(
      "div.legend",
      kinds.map(([kind, label]) => h("span.part", { "data-kind": kind }, label)),
    ),
  ];
}
