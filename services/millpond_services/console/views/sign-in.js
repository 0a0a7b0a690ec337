import { key } from "../api.js";
import { form, h } from "../dom.js";

export function signIn(problem, done) {
  const submit = ({ secret }) => {
    key.set(secret.trim());
    done();
  };
  const box = { type: "password", name: "secret", id: "secret", required: true, autocomplete: "off" };
  return form(
    "form.sign-in",
    submit,
    h("img", { src: "console/icon.svg", alt: "", width: 56, height: 56 }),
    h("h1", "Millpond"),
    h("label", { for: "secret" }, "Key"),
    h("input", { ...box, pattern: "\\s*[ -~]+\\s*", title: "A key has only ASCII characters" }),
    problem && h("p.refused", { role: "alert" }, problem),
    h("button.primary", "Sign in"),
    h(
      "p",
      "Use the engine's token or a limited key. On the engine's machine, ",
      h("code", "millpond console"),
      " signs you in.",
    ),
  );
}
