// Shortcuts. Everything they do can also be reached with Tab and Enter.

import { go } from "./route.js";

function step(by) {
  const entries = [...document.querySelectorAll("main .entry-link")];
  const at = entries.findIndex((each) => each.closest("li").contains(document.activeElement));
  entries[Math.max(0, Math.min(entries.length - 1, at + by))]?.focus();
}

let wanted = null;

/** Call it before a redraw: the focus returns to the control with the same id, even if that is drawn later. */
export function keepFocus() {
  wanted ||= document.activeElement.id;
}

function restoreFocus() {
  const control = wanted && document.getElementById(wanted);
  if (!control) return;
  wanted = null;
  control.focus({ preventScroll: true });
}

function type() {
  wanted = "box";
  restoreFocus();
  if (wanted) go("search");
  else document.activeElement.select();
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
  new MutationObserver(restoreFocus).observe(document.body, { childList: true, subtree: true });
  for (const name of ["keydown", "pointerdown"]) addEventListener(name, () => (wanted = null), { capture: true });
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || dialog.open || document.getElementById("bar").hidden) return;
    const typing = event.target.matches("input:not([type=checkbox]), select");
    const action = typing ? event.key === "Escape" && (() => event.target.blur()) : actions.get(event.key);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
