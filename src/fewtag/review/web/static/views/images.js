// The collection itself: a varied grid, search, and tagging a selection.

import { pictureOf, post } from "../api.js";
import { button, count, deepest, emptyState, fileName, fill, h, icon, number } from "../dom.js";
import { pickedIds } from "../explore/picks.js";
import { bindKeys } from "../keys.js";
import { tagBox } from "../parts/complete.js";
import { surroundings } from "../parts/evidence.js";
import { skippedMatches, skippedNotice } from "../parts/skipped.js";
import { openTags } from "../parts/tagging.js";
import { Wall, changeRowHeight, thumbnail } from "../parts/wall.js";
import { go, linkTo, visit } from "../route.js";
import { save } from "../saving.js";
import { nameOf, noun, on, referenceTo, store, tagNamed } from "../store.js";
import { openViewer } from "./viewer.js";

const PAGE = 60;
const TITLES = {
  varied: () => ["Images", "A varied selection"],
  text: (query) => [`“${query}”`, "Best matches first"],
  path: (query) => [`“${query}”`, "Found in the file’s name or folder"],
  lasso: (query) => ["From the map", `${count(pickedIds(query).length, noun())} inside the lasso`],
  example: () => ["Images like this one", "Most alike first"],
  patch: () => ["Something like this", "Most alike first"],
  unusual: () => ["Unusual", ""],
};
const RANKED = ["text", "example", "patch"];
const REMEMBERED = 10;
/** A pasted address or path, or a file's name with its extension. */
const FILE_LIKE = /^["'“‘]?(file:\/|\/|[a-z]:\\|\\\\)|\S\.[a-z][a-z\d]{1,3}["'”’]?$/i;

/** How the last few visits were left, for when Back returns to them. */
const visits = new Map();

const idsOf = (tiles) => tiles.map((tile) => tile.card.id);

export function imagesView(root, { by, query = "", sought }, signal) {
  if (by === "text") sought ??= tagNamed(query)?.name;
  const page = new ImagesPage(root, Object.hasOwn(TITLES, by) ? by : "varied", query, sought, signal);
  if (!document.activeElement.matches("input")) root.querySelector(by === "typing" ? "[type=search]" : ".welcome input")?.focus();
  return page.start();
}

function searchForm(by, query) {
  const { reads_text } = store.status;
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
    go(linkTo(text ? { view: "images", by: FILE_LIKE.test(text) ? "path" : kind.value, query: text } : { view: "images" }));
  }
  kind.addEventListener("change", (event) => input.value.trim() && search(event));
  input.addEventListener("keydown", (event) => event.key === "Escape" && input.blur());
  return h("form.search", { role: "search", onsubmit: search }, icon("search"), input, kind);
}

function welcome() {
  const box = tagBox({ label: "Tags to add", placeholder: "beach, birthday cake, red car", onpick: openTags });
  return h("section.welcome", {},
    h("h2", {}, "What do you want to find?"),
    h("p", {}, store.status.reads_text
      ? "Type a tag, or several with commas between them. You get guesses at once, and correct them."
      : "Type a tag, or several with commas between them. Then pick a few images that show it."),
    h("div.actions", {}, box.element, button("Add tags", () => openTags(box.take()), { kind: "primary" })),
  );
}

/** The image, or the part of it, that the results are like. */
function example(query) {
  const [id, area, when] = query.split(":");
  const src = pictureOf({ id: encodeURIComponent(id), when }, "small", area && surroundings(area.split(",").map(Number)));
  return h("img.example", { src, alt: "" });
}

export class ImagesPage {
  wall = new Wall("Images", { scrolls: true });
  end = h("div.end");
  tally = h("p.tally");
  selected = new Set();
  /** For a search by name or a lasso, the ids of all that it finds. Other searches rank every image. */
  matches = null;
  /** Names the order of the tiles, in a view where answers change it. */
  ranking = null;

  constructor(root, by, query, tag, signal) {
    Object.assign(this, { by, query, sought: tag && referenceTo(tag), signal, visit: visit() });
    const [title, subtitle] = TITLES[by](query);
    this.figures = h("p.figures", {}, subtitle);
    this.better = button("", () => this.startAgain(), { kind: "primary", key: "B" });
    this.better.hidden = true;
    this.isZoomed = by === "patch";
    this.zoomButton = button("Zoom to the match", () => this.zoom(), { kind: "zoom", key: "E", symbol: "zoom" });
    this.zoomButton.hidden = !store.status.has_patches || !["text", "patch"].includes(by);
    this.box = tagBox({ label: "Tag them as…", keep: true, onpick: (names) => this.tag(names, true) });
    this.box.set(tag ?? "");
    // A rename must not leave the box saying yes to whichever tag takes the old name.
    let { soughtName } = this;
    on("tags", () => {
      if (soughtName !== this.soughtName && this.box.input.value === soughtName) this.box.set(this.soughtName);
      ({ soughtName } = this);
    }, signal);
    const withTyped = (value) => () => this.tag(this.box.take(), value);
    this.allButton = button("", () => this.selectAll(), { kind: "quiet", key: "A" });
    this.bar = h("footer.bar.bulk", { hidden: true, tabindex: -1 },
      this.tally,
      this.allButton,
      button("Clear", () => this.select([...this.selected], false), { kind: "quiet", key: "Esc" }),
      this.box.element,
      button("No", withTyped(false), { symbol: "no" }),
      button("Yes", withTyped(true), { kind: "primary", symbol: "yes" }),
    );
    this.scroller = h("div.body.scrolling", { onscroll: () => this.fillScreen() },
      by === "varied" && [skippedNotice(signal), !store.tags.length && welcome()], this.wall.element, this.end);
    fill(root,
      h("header.bar", {},
        ["example", "patch"].includes(by) && example(query),
        h("div.title", {}, h("h1", { dir: "auto" }, title), this.figures),
        this.better,
        this.zoomButton,
        searchForm(by, query),
      ),
      this.scroller,
      this.bar,
    );
    const atCursor = (action) => () => this.wall.current && action(this.wall.current);
    const resize = (step) => () => (changeRowHeight(step), this.wall.arrange(), this.fillScreen());
    bindKeys({
      ...this.wall.keys,
      ...this.wall.rangeKeys((range, left) => (this.select(idsOf(left), false), this.select(idsOf(range), true))),
      Space: atCursor(({ card }) => this.select([card.id], !this.selected.has(card.id))),
      Enter: atCursor((tile) => this.enlarge(tile)),
      v: atCursor((tile) => this.enlarge(tile)),
      f: atCursor(({ card }) => go(linkTo({ view: "images", by: "example", query: card.id }))),
      a: () => this.selectAll(),
      e: () => this.zoomButton.hidden || this.zoom(),
      b: () => this.better.hidden || this.startAgain(),
      Escape: () => this.select([...this.selected], false),
      "/": () => root.querySelector("[type=search]").select(),
      "-": resize(-1),
      "+": resize(1),
      "=": resize(1),
    }, signal);
    signal.addEventListener("abort", () => this.leave());
    on("tags", () => this.recaption(), signal);
    // While encoding goes on, the end of the grid is not the end of the collection.
    if (by === "varied") on("tags", () => ((this.exhausted = false), this.fillScreen()), signal);
  }

  get soughtName() {
    return this.sought && nameOf(this.sought);
  }

  async start() {
    const earlier = visits.get(this.visit);
    if (this.by === "lasso") this.counting = this.matches = pickedIds(this.query);
    this.zoomButton.ariaPressed = this.isZoomed = earlier?.isZoomed ?? this.isZoomed;
    const isAsLeft = earlier && earlier.ranking === this.ranking;
    if (isAsLeft) {
      this.wall.add(earlier.found.map((one) => this.tile(one)));
      this.wall.focus(earlier.cursor);
      this.scroller.scrollTop = earlier.scrollTop;
    }
    if (earlier) this.box.set(earlier.typed), this.select(earlier.selected, true);
    await Promise.all([isAsLeft ? [this.recaption(), this.fillScreen()] : this.more(), this.by === "path" && this.countMatches()].flat());
    // Only what can be looked at starts out selected. "Select all" takes the rest.
    if (this.by === "lasso" && !earlier) this.select(idsOf(this.wall.tiles), true);
    if (RANKED.includes(this.by) && this.wall.tiles.length) await this.searchOn();
  }

  /** A large collection is searched in steps. The pictures stay in place, and better ones are offered as they come. */
  async searchOn() {
    const { by, query, signal } = this;
    while (!this.isSearched && !signal.aborted) {
      const { found, ...progress } = await post("rank", { by, query, n: PAGE });
      this.drawProgress(progress);
      const shown = new Set(idsOf(this.wall.tiles.slice(0, PAGE)));
      const missed = found.filter(({ card }) => !shown.has(card.id)).length;
      fill(this.better.firstChild, `Show ${number(missed)} better ${missed === 1 ? "match" : "matches"}`);
      this.better.hidden = !missed;
    }
  }

  drawProgress({ searched, total }) {
    this.isSearched = searched === total;
    fill(this.figures, this.isSearched ? TITLES[this.by](this.query)[1] : `Still searching: ${number(searched)} of ${number(total)}, likeliest first`);
  }

  /** The same tiles, each enlarged around what matched, or whole again. */
  zoom() {
    const { tiles, current } = this.wall;
    this.zoomButton.ariaPressed = this.isZoomed = !this.isZoomed;
    this.wall.show(tiles.map((one) => this.tile(one)));
    this.drawSelection();
    this.wall.focusCard(current?.card);
  }

  /** What is selected stays selected. */
  async startAgain() {
    if (this.loading) return;
    this.better.hidden = true;
    this.exhausted = false;
    this.wall.show([]);
    await this.more();
    this.wall.focus();
  }

  leave() {
    const { wall: { tiles, current }, scroller: { scrollTop } } = this;
    this.selecting?.abort();
    if (!tiles.length) return;
    const found = tiles.map(({ card, yes }) => ({ card, yes }));
    visits.set(this.visit, { found, scrollTop, cursor: tiles.indexOf(current), selected: [...this.selected], typed: this.box.input.value, isZoomed: this.isZoomed, ranking: this.ranking });
    if (visits.size > REMEMBERED) visits.delete(visits.keys().next().value);
  }

  async countMatches() {
    this.counting = post("matches", { query: this.query });
    this.matches = await this.counting;
    fill(this.figures, `${count(this.matches.length, noun())} with that in the file’s name or folder`);
    this.drawSelection();
    const notice = store.status.skipped > 0 && (await skippedMatches(this.query));
    if (notice) this.scroller.prepend(notice);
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
      const isRanked = RANKED.includes(by);
      const reply = by === "lasso" ? await this.nextCaught() : await post(isRanked ? "rank" : "browse", { by, query, n: PAGE, skip: idsOf(wall.tiles) });
      const found = isRanked ? reply.found : reply;
      if (isRanked && isFirst) this.drawProgress(reply);
      this.exhausted = by === "lasso" ? this.caught >= this.matches.length : found.length < PAGE && (!isRanked || reply.searched === reply.total);
      wall.add(found.map((one) => this.tile(one)));
      this.drawSelection();
      fill(this.end, !wall.tiles.length && emptyState("Nothing found", by === "lasso" ? "Draw the lasso again, in Explore." : "No image that fewtag could read has that in its name or folder."));
      if (isFirst && document.activeElement === document.body) wall.focus();
    } catch (failure) {
      this.exhausted = true;
      fill(this.end, emptyState("The images could not be loaded", failure.message, button("Try again", () => go(location.hash))));
    }
    this.loading = this.scroller.ariaBusy = false;
    await this.fillScreen();
  }

  nextCaught() {
    const start = this.matches.indexOf(this.wall.tiles.at(-1)?.card.id) + 1;
    this.caught = Math.max(start, this.caught ?? 0) + PAGE;
    return post("explore/cards", { ids: this.matches.slice(this.caught - PAGE, this.caught) });
  }

  tile({ card, yes }) {
    const caption = h("span.caption");
    const choose = (event) => {
      this.select(idsOf(event.shiftKey ? this.wall.reach(tile) : [tile]), event.shiftKey || !this.selected.has(card.id));
      control.focus();
    };
    const onmousedown = (event) => event.shiftKey && event.preventDefault();
    const onclick = (event) => {
      const isChoosing = this.selecting || event.shiftKey || event.ctrlKey || event.metaKey;
      return isChoosing ? choose(event) : this.enlarge(tile);
    };
    const control = h("div.face", { role: "checkbox", "aria-checked": "false", title: card.path, onclick, onmousedown },
      thumbnail(card, { lazy: true, zoom: this.isZoomed }).image, caption);
    const tick = h("span.tool.select", { title: "Select (Space)", "aria-hidden": "true", onclick: choose, onmousedown }, icon("yes"));
    const tile = { card, control, caption, element: h("div.tile", { "data-id": card.id }, control, tick) };
    this.caption(tile, yes);
    return tile;
  }

  caption(tile, yes) {
    tile.yes = yes;
    const words = [this.by === "path" && fileName(tile.card), deepest(yes)];
    fill(tile.caption, words.filter(Boolean).join(" · ") || null);
    tile.control.ariaLabel = [fileName(tile.card), ...yes].join(", ");
  }

  async recaption() {
    const tiles = [...this.wall.tiles];
    // If it fails, the captions stay until the next change.
    const yeses = await post("yeses", { ids: idsOf(tiles) }).catch(() => []);
    yeses.forEach((yes, index) => this.caption(tiles[index], yes));
  }

  enlarge(tile) {
    const { wall } = this;
    const search = RANKED.includes(this.by) && { words: this.by === "text" ? this.query : "" };
    const options = { pinned: this.soughtName, search, onclose: (card) => wall.focusCard(card) };
    return openViewer(wall.tiles.map(({ card }) => card), wall.tiles.indexOf(tile), options);
  }

  async selectAll() {
    this.select((await this.counting) ?? idsOf(this.wall.tiles), true);
  }

  select(ids, selected) {
    for (const id of ids) this.selected[selected ? "add" : "delete"](id);
    this.drawSelection();
  }

  drawSelection() {
    const { selected, matches, wall } = this;
    for (const { card, control, element } of wall.tiles) {
      control.ariaChecked = selected.has(card.id);
      element.dataset.state = selected.has(card.id) ? "selected" : "";
    }
    fill(this.tally, `${count(selected.size, noun())} selected`);
    fill(this.allButton.firstChild, matches ? `Select all ${number(matches.length)}` : `Select all ${number(wall.tiles.length)} loaded`);
    this.bar.hidden = !selected.size;
    wall.element.classList.toggle("selecting", selected.size > 0);
    this.selecting?.abort();
    this.selecting = selected.size && !this.signal.aborted ? new AbortController() : null;
    if (this.selecting) bindKeys({ t: () => this.box.input.select() }, this.selecting.signal);
  }

  async tag(names, value) {
    if (!names.length || !this.selected.size) return this.box.input.focus();
    const tags = Object.fromEntries(names.map((name) => [name, value]));
    await this.saveSelected(tags, { typed: names });
  }

  /** Resolves to the save's id. If it is refused, the selection comes back. */
  saveSelected(tags, options) {
    const chosen = [...this.selected];
    const saved = save(Object.fromEntries(chosen.map((id) => [id, tags])), options);
    this.select(chosen, false);
    this.wall.focus();
    return saved.catch((failure) => {
      this.select(chosen, true);
      throw failure;
    });
  }
}
