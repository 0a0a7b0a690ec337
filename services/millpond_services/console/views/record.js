import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { isDate, justBefore, nameOf, period, when, words } from "../format.js";
import { chip, entries, propertyChip } from "../parts/entries.js";
import { retryButton } from "../parts/failures.js";
import { badge, facts, loading, notice, paged, section } from "../parts/states.js";
import { versionDrawer } from "../parts/versions.js";
import { link, recordLink } from "../route.js";

const WHILE_PENDING_MS = 1000;

const none = (text) => h("p.none", text);

function details(record) {
  const { lane, thread } = record;
  const other = (sr_id) => h("div", h("a.id", { href: recordLink({ lane, sr_id }) }, sr_id));
  return facts([
    ["Lane", lane],
    ["Key", record.key],
    ["Source", record.source_type],
    ["From", record.uri],
    [
      "Thread",
      thread &&
        h(
          "a",
          { href: link("timeline", { lane, thread, by: record.occurred_at ? "said" : "stored", order: "asc" }) },
          thread,
        ),
    ],
    ["Said", record.occurred_at && when(record.occurred_at)],
    ["Stored", when(record.ingested_at)],
    ["Version", record.version],
    ["Supersedes", record.supersedes?.length ? record.supersedes.map(other) : null],
    ["Superseded by", record.superseded_by && other(record.superseded_by)],
  ]);
}

function mention({ text, start, end, grain }, lane) {
  const last = justBefore(end);
  return [
    text,
    h(
      "a",
      { href: link("timeline", { lane, start, end: last }) },
      isDate(start) || grain === "range" ? period(start, last) : when(start),
    ),
  ];
}

/** Tags, dates and the state in each component. They are read again for as long as a component is pending. */
function derived(which, signal) {
  const [element, outcome] = [h("div.panels"), h("output.aside")];

  async function refresh() {
    const { tags, spans, components, reasons, lane } = await call("system", { action: "inspect", ...which });
    const states = Object.values(components);
    const steps = Object.entries(components).map(([name, state]) => [
      words(name),
      [badge(state), reasons[name] && h("div.aside", reasons[name])],
    ]);
    const retry =
      states.includes("failed") &&
      h("div.row", retryButton("Retry", { sr_ids: [which.sr_id], lane }, outcome, later), outcome);
    if (states.includes("pending")) later();
    return fill(
      element,
      section("Pipeline", facts(steps), retry),
      section(
        "Tags",
        tags.length
          ? h(
              "div.chips",
              tags.map((tag) => chip(tag, lane, tag)),
            )
          : none("None."),
      ),
      spans.length > 0 && section("Dates it mentions", facts(spans.map((span) => mention(span, lane)))),
    );
  }

  const later = () => setTimeout(() => signal.aborted || refresh().catch(later), WHILE_PENDING_MS);
  return loading(refresh);
}

async function related(which) {
  const fetchPage = (cursor) => call("gather", { action: "traverse", ...which, page_size: 5, cursor });
  const first = await fetchPage();
  return first.srs.length ? entries(first, fetchPage) : none("No other record shares a property with it.");
}

async function content({ id, lane }, signal) {
  const which = { sr_id: id, lane };
  const fetchHistory = (cursor) => call("audit", { action: "history", ...which, cursor });
  const [
    {
      srs: [found],
    },
    history,
  ] = await Promise.all([call("read", { sr_ids: [id], lane }), fetchHistory()]);
  const title = h("div.title", h("h1", nameOf(found ?? {}) || "Record"), h("span.id", id));
  const versions = section("History", paged(h("ol.versions"), history, fetchHistory, versionDrawer()));
  if (!found) return [title, notice("This record is deleted. Its history stays until it is erased."), versions];
  const properties = found.properties.map((property) => propertyChip(property, found.lane));
  const text = section(
    "Content",
    h("div.content", { dir: "auto" }, found.content),
    properties.length > 0 && h("div.chips", properties),
  );
  const left = h(
    "div.panels",
    text,
    versions,
    section(
      "Related",
      loading(() => related(which)),
    ),
  );
  return [title, h("div.columns", left, h("div.panels", section("Details", details(found)), derived(which, signal)))];
}

export const record = (params, signal) => loading(() => content(params, signal));
