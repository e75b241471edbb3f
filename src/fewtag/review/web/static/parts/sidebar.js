// The sections, the tags, and what is going on in the background.

import { count, fill, h, icon, iconButton, number, singleClick, tagName } from "../dom.js";
import { current, linkTo, tagLink } from "../route.js";
import { redoLatest, undoLatest } from "../saving.js";
import { noun, on, store } from "../store.js";
import { flipsOf } from "../unsaved.js";
import { tagBox } from "./complete.js";
import { showDownloads } from "./downloads.js";
import { showHelp, showHistory } from "./menus.js";
import { openTags } from "./tagging.js";

const LISTED = 500;
const THEME = "fewtag:theme";

export function mountSidebar(root) {
  const sections = store.sections.map(({ view, label, key }) =>
    h("a.entry", { href: linkTo({ view }), "data-view": view, "aria-keyshortcuts": key },
      icon(view), h("span.name", {}, label), h("kbd", { "aria-hidden": "true" }, key)),
  );
  const size = h("small");
  const box = tagBox({ label: "Find or add a tag", onpick: (names) => (box.input.blur(), openTags(names)) });
  // On a narrow screen only the header shows, until its button opens the rest.
  const menu = iconButton("menu", "Sections and tags", () => unfold(!root.classList.contains("open")));
  const unfold = (open) => (menu.ariaExpanded = root.classList.toggle("open", open));
  fill(root,
    h("header", {},
      h("img", { src: "/static/icon.svg", alt: "fewtag" }),
      h("div", {}, h("strong", { title: store.collection.name }, store.collection.name), size),
      menu,
    ),
    h("nav", { "aria-label": "Sections" }, sections),
    h("div.find", {}, icon("plus"), box.element, h("kbd", { "aria-hidden": "true" }, "T")),
    tagList(),
    h("footer", {}, status(), h("div.tools", {},
      iconButton("undo", "Undo (Z)", singleClick(undoLatest)),
      iconButton("redo", "Redo (Shift+Z)", singleClick(redoLatest)),
      iconButton("history", "History (H)", showHistory),
      iconButton("download", "Download (D)", showDownloads),
      iconButton("theme", "Light or dark", switchTheme),
      iconButton("help", "Keys (?)", showHelp),
    )),
  );

  function mark() {
    const { view = "images" } = current();
    for (const link of sections) link.ariaCurrent = link.dataset.view === view ? "page" : null;
    unfold(false);
  }
  addEventListener("hashchange", mark);
  // A click leaves the focus alone, but in this box the keys would go on being letters.
  root.querySelector("footer").addEventListener("mousedown", () => box.input.blur());
  root.addEventListener("click", (event) => event.target.closest("a, footer button") && unfold(false));
  on("status", () => fill(size, store.status.items > 0 && count(store.status.lines, noun())));
  mark();
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
  return { focusTagBox: () => (unfold(true), box.input.focus()) };
}

function tagList() {
  const list = h("nav.tags", { "aria-label": "Tags" });
  let listed;

  function draw() {
    const tags = store.tags.slice(0, LISTED);
    // Links stay while only their figures change, so that a refit never takes away the focus.
    const wanted = JSON.stringify(tags.map((tag) => [tag.id, tag.name]));
    if (wanted !== listed) {
      listed = wanted;
      fill(list,
        tags.map(({ name }) => h("a.entry", { href: tagLink(name), title: name }, tagName(name), h("span.figures"))),
        !tags.length && h("p.hint", {}, "Your tags will be listed here."),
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
        h("span.given", {}, given == null ? "–" : number(given)),
      );
    });
  }

  list.addEventListener("keydown", (event) => {
    const { previousElementSibling, nextElementSibling } = event.target;
    const next = { ArrowDown: nextElementSibling ?? event.target, ArrowUp: previousElementSibling ?? event.target }[event.key];
    if (next) event.preventDefault(), next.focus();
  });
  on("tags", draw);
  addEventListener("hashchange", () => {
    draw();
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  });
  return list;
}

function status() {
  const [work, saved, unconfirmed, working] = [h("div.work"), h("span"), h("a.warning", { hidden: true }, " "), h("span.busy", { hidden: true })];
  const saves = h("div.saves", {}, saved, unconfirmed, working);
  let waiting = 0;
  function draw() {
    const { encoding, other_work, idle, last_save } = store.status ?? {};
    fill(work, encoding?.total > 1 && [
      h("span", {}, `${encoding.name} ${number(encoding.done)} of ${number(encoding.total)}`),
      h("progress", { max: encoding.total, value: encoding.done, "aria-label": encoding.name }),
      encoding.seconds_left != null && h("span", {}, timeLeft(encoding.seconds_left)),
    ]);
    // A single file has no bar, but a clip can take a while.
    const busy = other_work?.name ?? (encoding ? encoding.total <= 1 && encoding.name : !idle && "Learning");
    saves.dataset.idle = Boolean(idle && !waiting);
    const flipped = store.tags.find((tag) => flipsOf(tag.id).length);
    const flips = flipped ? flipsOf(flipped.id) : [];
    unconfirmed.hidden = waiting > 0 || !flipped;
    if (flipped) {
      Object.assign(unconfirmed, { href: tagLink(flipped.name, flips[0].show), title: `In ${flipped.name}` });
      unconfirmed.firstChild.data = `${count(flips.length, "flip")} to confirm`;
    }
    fill(saved, waiting ? "Saving…" : !flipped && last_save && [icon("yes"), "All saved"]).hidden = !unconfirmed.hidden;
    fill(working, busy || null).hidden = !busy;
  }
  on("unsaved", draw);
  on("status", draw);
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
