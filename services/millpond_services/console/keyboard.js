// Shortcuts. Everything they do can also be reached with Tab and Enter.

import { go } from "./route.js";

function step(by) {
  const entries = [...document.querySelectorAll("main .entry-link")];
  const at = entries.findIndex((each) => each.closest("li").contains(document.activeElement));
  entries[Math.max(0, Math.min(entries.length - 1, at + by))]?.focus();
}

function focusBox() {
  const box = document.getElementById("box");
  box?.select();
  return box;
}

function type() {
  if (focusBox()) return;
  addEventListener("hashchange", focusBox, { once: true });
  go("search");
}

export function listenForKeys(views) {
  const dialog = document.getElementById("shortcuts");
  const help = () => dialog.showModal();
  document.getElementById("keys").onclick = help;
  document.getElementById("close-shortcuts").onclick = () => dialog.close();
  const actions = new Map([
    ["/", type],
    ["?", help],
    ["j", () => step(1)],
    ["k", () => step(-1)],
    ...views.map((view, at) => [`${at + 1}`, () => go(view)]),
  ]);
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || dialog.open || document.getElementById("bar").hidden) return;
    const typing = event.target.matches("input:not([type=checkbox]), select");
    const action = typing ? event.key === "Escape" && (() => event.target.blur()) : actions.get(event.key);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
