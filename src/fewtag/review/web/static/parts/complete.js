// The box for typing tags, which behaves the same everywhere. What is typed is what is meant: a
// completion counts only once it is chosen, with the arrows or a click. Commas part several tags.

import { count, fill, h, tagName } from "../dom.js";
import { store } from "../store.js";

const OFFERED = 8;
let boxes = 0;

const keyOf = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ").replace(/ ?\| ?/g, "|").toLowerCase();
const known = (text) => store.tags.find((tag) => keyOf(tag.name) === keyOf(text))?.name;

/** The tag that some text means. A new one goes below the tag `under`, unless it names a parent of its own. */
function meaning(text, under) {
  const [typed, cut] = [text.trim(), text.lastIndexOf("|")];
  if (cut > 0) return known(typed) ?? `${meaning(text.slice(0, cut))}|${text.slice(cut + 1).trim()}`;
  return under ? (known(`${under}|${typed}`) ?? known(typed) ?? `${under}|${typed}`) : (known(typed) ?? typed);
}

/** The tags whose names hold the text, starting with those in which a word begins so. */
function completions(text) {
  const key = keyOf(text);
  const begins = (name) => keyOf(name).split(/[| ]/).some((word) => word.startsWith(key));
  const names = store.tags.map((tag) => tag.name).filter((name) => keyOf(name).includes(key) && keyOf(name) !== key);
  return names.sort((a, b) => begins(b) - begins(a)).slice(0, OFFERED);
}

/** What the text can mean, each as a list of names. The first is what it says. */
function readings(text, under) {
  const parts = known(text) ? [text] : text.split(/[,;]/).filter(keyOf);
  if (!parts.length) return [];
  const typed = parts.map((part) => meaning(part, under));
  const completed = completions(parts.at(-1)).map((name) => [...typed.slice(0, -1), name]);
  const whole = parts.length > 1 ? [[meaning(text, under)], ...completions(text).map((name) => [name])] : [];
  return [typed, ...completed.filter((names) => names.at(-1) !== typed.at(-1)), ...whole].map((names) => [...new Set(names)]);
}

/** `onpick` gets a list of known or new names. `onempty` is for Enter in an empty box, and `onchange` for any change of its text.
 * With `keep`, the names stay in the box, and a click on a completion only puts it there. */
export function tagBox({ label, placeholder = label, onpick, onempty, onchange, under, keep = false }) {
  const id = `completions-${++boxes}`;
  const list = h("ul.completions", { id, role: "listbox", "aria-label": "Tags", hidden: true });
  const input = h("input", {
    role: "combobox", placeholder, "aria-label": label, "aria-controls": id,
    "aria-autocomplete": "list", "aria-expanded": "false", autocomplete: "off", dir: "auto",
    oninput: () => ((chosen = null), offer(readings(input.value, under)), onchange?.()), onblur: close, onkeydown,
  });
  let options = [];
  let active = 0;
  let chosen = null;

  function offer(offered) {
    options = offered;
    fill(list, options.map((names, index) => {
      const onmousedown = (event) => (event.preventDefault(), choose(index), keep ? close() : onpick(take()));
      const note = names.length > 1 ? count(names.length, "tag") : !known(names[0]) && "new tag";
      return h("li", { id: `${id}-${index}`, role: "option", onmousedown },
        names.length > 1 ? h("bdi", {}, names.join(" · ")) : tagName(names[0]), note && h("small", {}, note));
    }));
    list.hidden = !options.length;
    input.setAttribute("aria-expanded", options.length > 0);
    highlight(0);
  }

  function highlight(index) {
    active = index;
    [...list.children].forEach((option, at) => option.setAttribute("aria-selected", at === index));
    input.setAttribute("aria-activedescendant", list.children[index]?.id ?? "");
  }

  function choose(index) {
    highlight(index);
    chosen = options[index];
    input.value = chosen.join(", ");
    onchange?.();
  }

  function close() {
    offer([]);
  }

  /** The names that the box stands for. */
  const typed = () => chosen ?? readings(input.value, under)[0] ?? [];

  function set(text) {
    [input.value, chosen] = [text, null];
    close();
    onchange?.();
  }

  function take() {
    const names = typed();
    if (keep) close();
    else set("");
    return names;
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.isComposing) return;
    if (step && options.length) choose((active + step + options.length) % options.length);
    else if (event.key === "Enter" && readings(input.value).length) event.repeat || onpick(take());
    else if (event.key === "Enter") event.repeat || onempty?.();
    else if (event.key === "Escape" && options.length) close();
    else if (event.key === "Escape") input.blur(), input.closest("[tabindex]")?.focus();
    else return;
    event.preventDefault();
  }

  return { element: h("div.tag-box", {}, input, list), input, typed, set, take };
}
