// A box for typing a tag, with completion.

import { fill, h } from "../dom.js";
import { store } from "../store.js";

const OFFERED = 8;
let boxes = 0;

export const keyOf = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ").toLowerCase();

/** The tags whose names hold the text: the same name, then those that begin so, then the rest. */
export function matching(text) {
  const key = keyOf(text);
  const rank = (name) => (name === key ? 0 : name.split(/[| ]/).some((w) => w.startsWith(key)) ? 1 : 2);
  return store.tags
    .filter((tag) => keyOf(tag.name).includes(key))
    .sort((a, b) => rank(keyOf(a.name)) - rank(keyOf(b.name)));
}

/** `onpick` gets a known or a new name. `onempty` is for Enter in an empty box.
 * With `keep`, the name stays in the box, and a click on a completion only puts it there. */
export function tagBox({ label, onpick, onempty, keep = false }) {
  const id = `completions-${++boxes}`;
  const list = h("ul.completions", { id, role: "listbox", "aria-label": "Tags", hidden: true });
  const input = h("input", {
    role: "combobox", placeholder: label, "aria-label": label, "aria-controls": id,
    "aria-autocomplete": "list", "aria-expanded": "false", autocomplete: "off", dir: "auto",
    oninput: () => offer(input.value.trim()), onblur: () => offer(""), onkeydown,
  });
  let names = [];
  let active = 0;

  function offer(text) {
    names = text ? matching(text).slice(0, OFFERED).map((tag) => tag.name) : [];
    const known = names.length;
    if (text && keyOf(names[0] ?? "") !== keyOf(text)) names.push(text);
    fill(list, names.map((name, index) => {
      const onmousedown = (event) => (event.preventDefault(), keep ? complete(name) : pick(name));
      const option = { id: `${id}-${index}`, role: "option", onmousedown };
      return h("li", option, h("bdi", {}, name), index >= known && h("small", {}, "new tag"));
    }));
    list.hidden = !names.length;
    input.setAttribute("aria-expanded", names.length > 0);
    activate(0);
  }

  function activate(index) {
    active = index;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === index));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
  }

  const chosen = () => names[active] ?? input.value.trim();

  function complete(name) {
    input.value = name;
    offer("");
  }

  function pick(name) {
    complete(keep ? name : "");
    onpick(name);
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step && names.length) activate((active + step + names.length) % names.length);
    else if (event.key === "Enter" && input.value.trim()) pick(chosen());
    else if (event.key === "Enter") event.repeat || onempty?.();
    else if (event.key === "Escape" && names.length) offer("");
    else if (event.key === "Escape") input.closest("[tabindex]").focus();
    else return;
    event.preventDefault();
  }

  return { element: h("div.tag-box", {}, input, list), input, chosen };
}
