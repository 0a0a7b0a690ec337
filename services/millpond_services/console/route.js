// All that a view shows follows from the address, `#/view?name=value`, so Back, reload and shared links work.

export function current() {
  const [, view = "search", query = ""] = location.hash.match(/^#\/(\w+)\??(.*)$/) ?? [];
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

/** Stays in the present lane unless `params` names one. */
export function link(view, params = {}) {
  const given = Object.entries({ lane: current().params.lane, ...params }).filter(([, value]) => value);
  return `#/${view}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export function go(view, params) {
  const target = link(view, params);
  if (target === location.hash) dispatchEvent(new Event("hashchange"));
  else location.hash = target;
}

export const recordLink = (record) => link("record", { lane: record.lane, id: record.sr_id });
