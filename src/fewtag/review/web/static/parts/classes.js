// Asking which class an image has, once its own has been found wrong.

import { pictureOf } from "../api.js";
import { button, h, lastPart, tagName } from "../dom.js";
import { bindKeys } from "../keys.js";
import { store } from "../store.js";
import { tagBox } from "./complete.js";
import { openSheet } from "./dialog.js";

const KEYED = 9;

/** Resolves to the name of a class, which may be new. It is null for none, and undefined if the dialog is closed. */
export function askForClass(card, wrong) {
  const others = store.tags.filter((tag) => tag.group === wrong.group && tag.id !== wrong.id);
  let chosen;
  const choose = (name) => ((chosen = name === wrong.name ? null : name), dialog.close());
  const box = tagBox({ label: "Type a class", under: wrong.group, onpick: ([name]) => choose(name) });
  const row = ({ name }, at) =>
    h("button.tick", { onclick: (event) => event.detail > 1 || choose(name) },
      tagName(name), at < KEYED && h("kbd", { "aria-hidden": "true" }, `${at + 1}`));
  const { dialog, content, signal } = openSheet("narrow.classes", `Not ${lastPart(wrong.name)}. Which one is it?`,
    h("img", { src: pictureOf(card), alt: card.path }),
    box.element,
    h("div.ticks", {}, others.map(row)),
    h("p.hint", {}, "It is saved when you confirm the page."),
    button("None of them, or not sure", () => choose(null), { key: "X" }),
  );
  const digits = others.slice(0, KEYED).map(({ name }, at) => [at + 1, () => choose(name)]);
  bindKeys({ ...Object.fromEntries(digits), t: () => box.input.focus(), x: () => choose(null) }, signal, dialog);
  content.focus();
  return new Promise((resolve) => signal.addEventListener("abort", () => resolve(chosen)));
}
