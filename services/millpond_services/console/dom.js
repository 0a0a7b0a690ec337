// The only way the console makes elements. A string child is always a text node, so no stored text can become markup.

const present = (value) => value !== null && value !== undefined && value !== false && value !== "";

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(present));
  return element;
}

function build(element, classes, attributes, children) {
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (!present(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

const maker =
  (create) =>
  (selector, ...rest) => {
    const [tag, ...classes] = selector.split(".");
    return build(create(tag), classes, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
  };

/** `h("a.chip", { href }, "text")`. The attributes are optional; `onclick` adds a listener, `--name` sets a CSS variable. */
export const h = maker((tag) => document.createElement(tag));
export const svg = maker((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));

/** A form that hands its fields to `submit` instead of leaving the page. */
export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  const onchange = (event) => event.target.matches("select, [type=checkbox]") && event.target.form.requestSubmit();
  return h(selector, { onsubmit, onchange }, children);
}

/** `choices` maps each value to its label. */
export function select(name, label, choices, chosen) {
  const options = Object.entries(choices).map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", { name, id: name, "aria-label": label }, options);
}

/** A view's main text box, which the `/` key reaches. */
export function box(name, value, label, placeholder) {
  return h("input.large", {
    type: "search",
    id: "box",
    name,
    value,
    placeholder,
    "aria-label": label,
    autocomplete: "off",
  });
}

export function checkbox(name, label, checked) {
  return h("label", h("input", { type: "checkbox", name, id: name, checked: Boolean(checked) }), label);
}
