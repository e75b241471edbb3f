// The collection itself: a varied grid, search, and tagging a selection.

import { pictureOf, post } from "../api.js";
import { button, count, emptyState, fileName, fill, h, icon } from "../dom.js";
import { bindKeys, keepFocusOnClicks } from "../keys.js";
import { tagBox } from "../parts/complete.js";
import { addTags, namesIn } from "../parts/tagging.js";
import { Wall, changeRowHeight, thumbnail } from "../parts/wall.js";
import { go, linkTo } from "../route.js";
import { save } from "../saving.js";
import { noun, on, store } from "../store.js";
import { openViewer } from "./viewer.js";

const PAGE = 60;
const TITLES = {
  varied: () => ["Images", "A varied selection"],
  text: (query) => [`“${query}”`, "Best matches first"],
  path: (query) => [`“${query}”`, "Found in the file’s name or folder"],
  example: () => ["Images like this one", "Most alike first"],
};

export function imagesView(root, { by, query = "" }, signal) {
  const page = new ImagesPage(root, Object.hasOwn(TITLES, by) ? by : "varied", query, signal);
  root.querySelector(by === "typing" ? "[type=search]" : ".welcome input")?.focus();
  return page.more();
}

function leaveOnEscape(input) {
  input.addEventListener("keydown", (event) => event.key === "Escape" && input.blur());
}

function searchForm(by, query) {
  const { reads_text } = store.pulse;
  const label = reads_text ? "Search for what is in them" : "Search by file name";
  const value = ["text", "path"].includes(by) && query;
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, value, dir: "auto" });
  const kind = h("select", { "aria-label": "Search in", hidden: !reads_text },
    h("option", { value: "text" }, "Content"),
    h("option", { value: "path", selected: by === "path" || !reads_text }, "File name"),
  );
  function search(event) {
    event.preventDefault();
    const text = input.value.trim();
    go(linkTo(text ? { view: "images", by: kind.value, query: text } : { view: "images" }));
  }
  kind.addEventListener("change", (event) => input.value.trim() && search(event));
  leaveOnEscape(input);
  return h("form.search", { role: "search", onsubmit: search }, icon("search"), input, kind);
}

function welcome() {
  const input = h("input", { placeholder: "beach, birthday cake, red car", "aria-label": "Tags to add", dir: "auto" });
  const onsubmit = (event) => (event.preventDefault(), addTags(namesIn(input.value)));
  leaveOnEscape(input);
  return h("section.welcome", {},
    h("h2", {}, "What do you want to find?"),
    h("p", {}, store.pulse.reads_text
      ? "Type a tag, or several with commas between them. You get guesses at once, and correct them."
      : "Type a tag, or several with commas between them. Then pick a few images that show it."),
    h("form", { onsubmit }, input, h("button.button.primary", {}, "Add tags")),
  );
}

class ImagesPage {
  wall = new Wall("Images", { scrolls: true });
  end = h("div.end");
  tally = h("p.tally");

  constructor(root, by, query, signal) {
    Object.assign(this, { by, query, signal });
    const [title, subtitle] = TITLES[by](query);
    this.box = tagBox({ label: "Tag them as…", keep: true, onpick: (name) => this.tag(name, true) });
    const withTyped = (value) => () => this.tag(this.box.chosen(), value);
    this.bar = h("footer.bar.bulk", { hidden: true, tabindex: -1 },
      this.tally,
      button("Select all", () => this.select(this.wall.tiles, true), { kind: "quiet", key: "A" }),
      button("Clear", () => this.select(this.wall.tiles, false), { kind: "quiet", key: "Esc" }),
      this.box.element,
      button("No", withTyped(false), { symbol: "no" }),
      button("Yes", withTyped(true), { kind: "primary", symbol: "yes" }),
    );
    keepFocusOnClicks(this.bar);
    this.scroller = h("div.body.scrolling", { onscroll: () => this.fillScreen() },
      by === "varied" && !store.tags.length && welcome(), this.wall.element, this.end);
    fill(root,
      h("header.bar", {},
        by === "example" && h("img.example", { src: pictureOf({ id: encodeURIComponent(query) }), alt: "" }),
        h("div.title", {}, h("h1", { dir: "auto" }, title), h("p.figures", {}, subtitle)),
        searchForm(by, query),
      ),
      this.scroller,
      this.bar,
    );
    const atCursor = (action) => () => this.wall.current && action(this.wall.current);
    const resize = (step) => () => (changeRowHeight(step), this.wall.arrange(), this.fillScreen());
    bindKeys({
      ...this.wall.keys,
      Space: atCursor((tile) => this.select([tile], !tile.selected)),
      Enter: atCursor((tile) => this.enlarge(tile)),
      v: atCursor((tile) => this.enlarge(tile)),
      f: atCursor(({ card }) => go(linkTo({ view: "images", by: "example", query: card.id }))),
      a: () => this.select(this.wall.tiles, true),
      Escape: () => this.select(this.wall.tiles, false),
      "/": () => root.querySelector("[type=search]").select(),
      "-": resize(-1),
      "+": resize(1),
      "=": resize(1),
    }, signal);
    signal.addEventListener("abort", () => this.selecting?.abort());
    on("saved", ({ answers }) => this.follow(answers), signal);
    on("reversed", () => this.recaption(), signal);
    // While encoding goes on, the end of the grid is not the end of the collection.
    if (by === "varied") on("tags", () => ((this.exhausted = false), this.fillScreen()), signal);
  }

  fillScreen() {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    if (scrollHeight - scrollTop < 1.5 * clientHeight) return this.more();
  }

  async more() {
    if (this.loading || this.exhausted || this.signal.aborted) return;
    const { by, query, wall } = this;
    const isFirst = !wall.tiles.length;
    this.loading = this.scroller.ariaBusy = true;
    try {
      const found = await post("search", { by, query, n: PAGE, skip: wall.tiles.map((tile) => tile.card.id) });
      this.exhausted = found.length < PAGE;
      wall.add(found.map((one) => this.tile(one)));
      fill(this.end, !wall.tiles.length && emptyState("Nothing found", "No file or folder has that in its name."));
      if (isFirst && document.activeElement === document.body) wall.focus();
    } catch (failure) {
      this.exhausted = true;
      fill(this.end, emptyState("The images could not be loaded", failure.message, button("Try again", () => go(location.hash))));
    }
    this.loading = this.scroller.ariaBusy = false;
    await this.fillScreen();
  }

  tile({ card, yes }) {
    const caption = h("span.caption");
    const choose = (event) => {
      this.select(event.shiftKey ? this.wall.reach(tile) : [tile], event.shiftKey || !tile.selected);
      control.focus();
    };
    const onmousedown = (event) => event.shiftKey && event.preventDefault();
    const onclick = (event) => {
      const isChoosing = this.selecting || event.shiftKey || event.ctrlKey || event.metaKey;
      return isChoosing ? choose(event) : this.enlarge(tile);
    };
    const control = h("div.face", { role: "checkbox", "aria-checked": "false", title: card.path, onclick, onmousedown },
      thumbnail(card, true).image, caption);
    const tick = h("span.tool.select", { title: "Select (Space)", "aria-hidden": "true", onclick: choose, onmousedown }, icon("yes"));
    const tile = { card, control, caption, element: h("div.tile", { "data-id": card.id }, control, tick) };
    this.caption(tile, yes);
    return tile;
  }

  caption(tile, yes) {
    tile.yes = yes;
    fill(tile.caption, yes.length > 0 && yes.join(", "));
    tile.control.ariaLabel = [fileName(tile.card), ...yes].join(", ");
  }

  follow(answers) {
    for (const tile of this.wall.tiles.filter(({ card }) => answers[card.id])) {
      const given = answers[tile.card.id];
      const kept = tile.yes.filter((name) => !Object.hasOwn(given, name));
      this.caption(tile, [...kept, ...Object.keys(given).filter((name) => given[name])]);
    }
  }

  async recaption() {
    const { tiles } = this.wall;
    const yeses = await post("yeses", { ids: tiles.map((tile) => tile.card.id) });
    yeses.forEach((yes, index) => this.caption(tiles[index], yes));
  }

  enlarge(tile) {
    const { wall } = this;
    return openViewer(wall.tiles.map(({ card }) => card), wall.tiles.indexOf(tile), { onclose: (card) => wall.focusCard(card) });
  }

  select(tiles, selected) {
    for (const tile of tiles) {
      tile.selected = selected;
      tile.control.ariaChecked = selected;
      tile.element.dataset.state = selected ? "selected" : "";
    }
    const total = this.wall.tiles.filter((tile) => tile.selected).length;
    fill(this.tally, `${count(total, noun())} selected`);
    this.bar.hidden = !total;
    this.wall.element.classList.toggle("selecting", total > 0);
    this.selecting?.abort();
    this.selecting = total ? new AbortController() : null;
    if (total) bindKeys({ t: () => this.box.input.select() }, this.selecting.signal);
  }

  async tag(name, value) {
    if (!name) return this.box.input.focus();
    const chosen = this.wall.tiles.filter((tile) => tile.selected);
    await save(Object.fromEntries(chosen.map(({ card }) => [card.id, { [name]: value }])));
    this.select(chosen, false);
    this.wall.focus();
  }
}
