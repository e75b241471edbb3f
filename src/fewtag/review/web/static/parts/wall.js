// A wall of tiles, with one tab stop and arrow keys that follow the rows.

import { pictureOf } from "../api.js";
import { fill, h, icon, moment, styled } from "../dom.js";
import { mark, surroundings } from "./evidence.js";
import { aspectOf, fit, flow } from "./layout.js";

const HEIGHTS = [110, 140, 175, 225, 300];
const SIZE = "fewtag:size";
const size = () => Number(localStorage.getItem(SIZE) ?? 2);

/** The height of a row, as the person likes it. */
export const rowHeight = () => HEIGHTS[size()];

export function changeRowHeight(step) {
  localStorage.setItem(SIZE, Math.min(Math.max(size() + step, 0), HEIGHTS.length - 1));
}

const partOf = (card, zoom) => (zoom && card.where ? surroundings(card.where) : undefined);

/** `image` is the picture with its evidence marked; `zoom` shows only what lies around that.
 * `settled` resolves to whether the picture could be shown. */
export function thumbnail(card, { lazy = false, zoom = false } = {}) {
  const [img, part] = [h("img", { alt: "", draggable: "false", loading: lazy && "lazy" }), partOf(card, zoom)];
  const image = h(part ? "span.picture.zoomed" : "span.picture", {},
    img,
    card.where && mark(card, card.where, "evidence", part),
    card.is_clip && h("span.moment", {}, icon("clip"), moment(card, card.when ?? 0)),
    card.pages > 1 && h("span.moment", {}, moment(card, card.when ?? card.cover)),
  );
  const settled = new Promise((resolve) => {
    img.onload = () => (img.classList.add("loaded"), resolve(true));
    img.onerror = () => (fill(image, h("span.broken", {}, "Cannot be shown")), resolve(false));
  });
  img.src = pictureOf(card, "small", part);
  return { image, settled };
}

/** Bring a thumbnail into the browser's cache. */
export async function fetchAhead(card, zoom) {
  await (await fetch(pictureOf(card, "small", partOf(card, zoom)), { priority: "low" })).blob();
}

/** A tile has a `card`, an `element`, and within that the `control` that takes the focus.
 * It is laid out as its card is, unless it has a `shape` of its own. */
export class Wall {
  tiles = [];
  #boxes = [];
  #cursor = 0;
  /** Where the range that Shift and the arrows are making began. */
  #anchor = null;

  constructor(label, { scrolls = false } = {}) {
    this.scrolls = scrolls;
    this.element = h(scrolls ? "div.wall" : "div.wall.fitted", { role: "group", "aria-label": label });
    this.element.addEventListener("focusin", ({ target }) => {
      this.#point(this.tiles.findIndex((tile) => tile.element.contains(target)));
    });
    new ResizeObserver(() => requestAnimationFrame(() => this.arrange())).observe(this.element);
  }

  get current() {
    return this.tiles[this.#cursor];
  }

  get cursor() {
    return this.#cursor;
  }

  get keys() {
    return {
      ArrowLeft: () => this.focus(this.#cursor - 1),
      ArrowRight: () => this.focus(this.#cursor + 1),
      ArrowUp: () => this.#moveRows(-1),
      ArrowDown: () => this.#moveRows(1),
      Home: () => this.focus(0),
      End: () => this.focus(this.tiles.length - 1),
    };
  }

  /** Shift with each key that moves. `onrange` gets the range's tiles, those that have left it, and its first. */
  rangeKeys(onrange) {
    const extend = (move) => () => {
      if (!this.current) return;
      const anchor = this.#anchor ?? this.current;
      const before = this.reach(anchor);
      move();
      this.#anchor = anchor;
      const range = this.reach(anchor);
      onrange(range, before.filter((tile) => !range.includes(tile)), anchor);
    };
    return Object.fromEntries(Object.entries(this.keys).map(([name, move]) => [`Shift+${name}`, extend(move)]));
  }

  show(tiles) {
    this.tiles = [];
    this.#cursor = 0;
    fill(this.element);
    this.add(tiles);
  }

  add(tiles) {
    this.tiles.push(...tiles);
    this.element.append(...tiles.map((tile) => tile.element));
    this.#point(this.#cursor);
    this.arrange();
  }

  focus(index = this.#cursor) {
    this.tiles[index]?.control.focus();
  }

  /** Go to the tile that holds this card, alone or in a burst. */
  focusCard(card) {
    this.focus(this.tiles.findIndex((tile) => (tile.frames ?? [tile.card]).some(({ id }) => id === card?.id)));
  }

  /** The tiles from the one at the cursor to this one. */
  reach(tile) {
    const ends = [this.#cursor, this.tiles.indexOf(tile)];
    return this.tiles.slice(Math.min(...ends), Math.max(...ends) + 1);
  }

  /** How these cards would lie. */
  layOut(cards) {
    const { clientWidth: width, clientHeight: height } = this.element;
    const aspects = cards.map(aspectOf);
    return this.scrolls ? flow(aspects, width, rowHeight()) : fit(aspects, width, height, 2 * rowHeight());
  }

  arrange() {
    if (!this.element.clientWidth) return;
    const { boxes, height } = this.layOut(this.tiles.map((tile) => tile.shape ?? tile.card));
    this.#boxes = boxes;
    if (this.scrolls) this.element.style.height = `${this.tiles.length ? height : 0}px`;
    boxes.forEach(({ x, y, width, height }, index) => {
      const edges = Object.entries({ left: x, top: y, width, height });
      styled(this.tiles[index].element, Object.fromEntries(edges.map(([k, v]) => [k, `${Math.round(v)}px`])));
    });
  }

  #point(index) {
    if (index !== this.#cursor || !this.tiles.includes(this.#anchor)) this.#anchor = null;
    this.#cursor = Math.max(index, 0);
    this.tiles.forEach((tile, at) => (tile.control.tabIndex = at === this.#cursor ? 0 : -1));
  }

  #moveRows(step) {
    const from = this.#boxes[this.#cursor];
    if (!from) return;
    const away = (box) => Math.abs(box.x + box.width / 2 - from.x - from.width / 2);
    const [nearest] = this.#boxes.filter((box) => box.row === from.row + step).sort((a, b) => away(a) - away(b));
    this.focus(nearest ? this.#boxes.indexOf(nearest) : this.#cursor);
  }
}
