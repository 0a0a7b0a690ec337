import { call } from "../api.js";
import { box, form, h, select } from "../dom.js";
import { counted, period, shortened, timezone } from "../format.js";
import { entries, nothingStored, readTerms } from "../parts/entries.js";
import { highlighter } from "../parts/highlight.js";
import { histogram } from "../parts/histogram.js";
import { empty, loading } from "../parts/states.js";
import { go, link } from "../route.js";

const SCALES = { about: "Time it is about", said: "Time it was said", stored: "Time it was stored" };
const ORDERS = { desc: "Newest first", asc: "Oldest first" };

function summary(params, counts) {
  const { start, end, ...unbounded } = params;
  const stored = link("timeline", { ...unbounded, by: "stored" });
  const without = (text, name) =>
    h("a.chip.clears", { href: link("timeline", { ...params, ...name }), title: "Remove" }, text);
  return h(
    "div.row.summary",
    h("h2", counted(counts.total + (start || end ? 0 : counts.undated), "record")),
    (start || end) && without(period(start, end), { start: null, end: null }),
    params.thread && without(`thread ${shortened(params.thread, 40)}`, { thread: null }),
    counts.undated > 0 &&
      h(
        "span.aside",
        `The bars leave out ${counted(counts.undated, "undated record")}. `,
        h("a", { href: stored }, "Count by time stored"),
      ),
  );
}

async function content(params) {
  const time = params.by === "stored" ? "ingest" : "content";
  const request = {
    lane: params.lane,
    match: readTerms(params.match),
    thread: params.thread,
    start_date: params.start,
    end_date: params.end,
    order_by: `${time}_time_${params.order ?? "desc"}`,
    time_field: params.by === "said" ? "occurred" : "either",
    timezone,
  };
  const fetchPage = (cursor) => call("timeline", { action: "list", ...request, cursor });
  const most = innerWidth < 700 ? 48 : 120;
  const [counts, first] = await Promise.all([
    call("timeline", { action: "histogram", ...request, max_buckets: most }),
    fetchPage(),
  ]);
  const filtered = params.match || params.thread || params.start || params.end;
  if (!first.srs.length && !filtered) return nothingStored();
  const drawn = counts.total > 0 && histogram(counts, (start, end) => go("timeline", { ...params, start, end }));
  const look = {
    mark: highlighter(params.match),
    time: (record) => (time === "ingest" ? record.ingested_at : record.content_time),
  };
  return [
    drawn,
    summary(params, counts),
    first.srs.length ? entries(first, fetchPage, look) : empty("Nothing here", "Widen the time, or remove a term."),
  ];
}

export function timeline(params) {
  const controls = h(
    "div.row",
    box("match", params.match, "Must match", "Narrow by word or label:value"),
    select("by", "Which time", SCALES, params.by),
    select("order", "Order", ORDERS, params.order),
  );
  return [
    h("h1.unseen", "Timeline"),
    form("form.controls", (fields) => go("timeline", { ...params, ...fields }), controls),
    loading(() => content(params)),
  ];
}
