// The sections, the tags, and what is going on in the background.

import { count, fill, h, icon, iconButton, number } from "../dom.js";
import { current, go, linkTo, tagLink } from "../route.js";
import { undo } from "../saving.js";
import { noun, on, store } from "../store.js";
import { keyOf, matching } from "./complete.js";
import { showDownloads, showHelp, showHistory } from "./menus.js";
import { addTags, namesIn } from "./tagging.js";

const LISTED = 500;
const THEME = "fewtag:theme";
const SECTIONS = [
  ["images", "Images", "I"],
  ["overview", "Overview", "O"],
  ["random", "Label at random", "R"],
];

export function mountSidebar(root) {
  const sections = SECTIONS.map(([view, label, key]) =>
    h("a.entry", { href: linkTo({ view }), "data-view": view, "aria-keyshortcuts": key },
      icon(view), h("span.name", {}, label), h("kbd", { "aria-hidden": "true" }, key)),
  );
  const size = h("small");
  const tags = tagList();
  fill(root,
    h("header", {},
      h("img", { src: "/static/icon.svg", alt: "fewtag" }),
      h("div", {}, h("strong", { title: store.collection.name }, store.collection.name), size),
    ),
    h("nav", { "aria-label": "Sections" }, sections),
    h("div.find", {}, icon("plus"), tags.input, h("kbd", { "aria-hidden": "true" }, "T")),
    tags.list,
    h("footer", {}, status(), h("div.tools", {},
      iconButton("undo", "Undo (Z)", () => undo()),
      iconButton("history", "History (H)", showHistory),
      iconButton("download", "Download (D)", showDownloads),
      iconButton("theme", "Light or dark", switchTheme),
      iconButton("help", "Keys (?)", showHelp),
    )),
  );

  function mark() {
    const { view = "images" } = current();
    for (const link of sections) link.ariaCurrent = link.dataset.view === view ? "page" : null;
  }
  addEventListener("hashchange", mark);
  on("pulse", () => fill(size, store.pulse.items > 0 && count(store.pulse.items, noun())));
  mark();
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
  return { focusTagBox: () => tags.input.focus() };
}

function tagList() {
  const list = h("nav.tags", { "aria-label": "Tags" });
  const input = h("input", {
    placeholder: "Find or add a tag", "aria-label": "Find or add a tag", autocomplete: "off", dir: "auto",
    oninput: draw, onkeydown,
  });
  let listed;

  function draw() {
    const text = input.value.trim();
    const tags = (text ? matching(text) : store.tags).slice(0, LISTED);
    const isNew = text && keyOf(tags[0]?.name ?? "") !== keyOf(text);
    const names = namesIn(text);
    // Links stay while only their figures change, so that a refit never takes away the focus.
    const wanted = JSON.stringify([text, tags.map((tag) => tag.name)]);
    if (wanted !== listed) {
      listed = wanted;
      fill(list,
        tags.map(({ name }) => h("a.entry", { href: tagLink(name), title: name, onclick: clear },
          h("bdi.name", {}, name), h("span.figures"))),
        isNew && names.length > 1 && adding(names, `Add ${count(names.length, "tag")}`),
        isNew && names.length > 0 && adding(names.length > 1 ? [text] : names, `Add “${text}”`),
        !text && !tags.length && h("p.hint", {}, "Your tags will be listed here."),
        tags.length === LISTED && h("p.hint", {}, "Type to find the others."),
      );
    }
    const { tag: open } = current();
    // The list is one stop for Tab, however long it is. The arrows move within it.
    const stop = Math.max(tags.findIndex((tag) => tag.name === open), 0);
    list.querySelectorAll("a").forEach((link, index) => {
      const { name, given, needs_attention, advice } = tags[index];
      link.ariaCurrent = name === open ? "page" : null;
      link.tabIndex = index === stop ? 0 : -1;
      fill(link.lastChild,
        needs_attention && h("i.dot", { role: "img", "aria-label": advice, title: advice }),
        h("span", {}, given == null ? "–" : number(given)),
      );
    });
  }

  function adding(names, label) {
    return h("button.entry.add", { onclick: () => (clear(), addTags(names)) }, h("span.name", {}, label));
  }

  function clear() {
    input.value = "";
    input.blur();
    setTimeout(draw);
  }

  function onkeydown(event) {
    if (event.key === "Enter" && !event.isComposing && input.value.trim()) {
      const first = list.firstChild;
      if (first?.href) go(first.hash), clear();
      else first?.click();
    } else if (event.key === "ArrowDown") list.querySelector(".entry")?.focus();
    else if (event.key === "Escape") clear();
    else return;
    event.preventDefault();
  }

  list.addEventListener("keydown", (event) => {
    const { previousElementSibling, nextElementSibling } = event.target;
    const next = { ArrowDown: nextElementSibling ?? event.target, ArrowUp: previousElementSibling ?? input }[event.key];
    if (next) event.preventDefault(), next.focus();
  });
  on("tags", draw);
  addEventListener("hashchange", () => {
    draw();
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  });
  return { input, list };
}

function status() {
  const [work, saves] = [h("div.work"), h("div.saves")];
  let waiting = 0;
  function draw() {
    const { encoding, other_work, idle, last_save } = store.pulse ?? {};
    fill(work, encoding?.total > 1 && [
      h("span", {}, `${encoding.name} ${number(encoding.done)} of ${number(encoding.total)}`),
      h("progress", { max: encoding.total, value: encoding.done, "aria-label": encoding.name }),
      encoding.seconds_left != null && h("span", {}, timeLeft(encoding.seconds_left)),
    ]);
    const learning = other_work?.name ?? (!idle && !encoding && "Learning");
    saves.dataset.idle = Boolean(idle && !waiting);
    fill(saves,
      h("span", {}, waiting ? "Saving…" : last_save && [icon("yes"), "All saved"]),
      learning && h("span.busy", {}, learning),
    );
  }
  on("pulse", draw);
  on("saving", (unsent) => ((waiting = unsent), draw()));
  return [work, saves];
}

function timeLeft(seconds) {
  const minutes = Math.ceil(seconds / 60);
  return `About ${minutes < 100 ? count(minutes, "minute") : count(Math.round(minutes / 60), "hour")} left`;
}

function switchTheme() {
  const root = document.documentElement.style;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.colorScheme || system) === "dark" ? "light" : "dark";
  root.colorScheme = theme === system ? "" : theme;
  localStorage.setItem(THEME, root.colorScheme);
}
