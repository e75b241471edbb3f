// The map: moving over it, its colours and the lasso, by pointer, fingers or keys.

import { get, post } from "../api.js";
import { button, count, emptyState, fill, h, iconButton, number, styled } from "../dom.js";
import { speak, toast } from "../parts/notices.js";
import { go, linkTo } from "../route.js";
import { noun, on } from "../store.js";
import { explored } from "./clusters.js";
import { COLOURINGS, itemsOf } from "./colouring.js";
import { Painter } from "./painter.js";
import { colourAt } from "./palette.js";
import { keepPicked } from "./picks.js";

/** Thumbnails come from this zoom on, or at once for so few images. */
const [PICTURES_FROM, FEW] = [1.9, 120];
const MOST_ZOOM = 400;
const [STEP, CLICK_SLACK, REACH] = [40, 5, 12];
const MOST_IN_LEGEND = 40;
const HOME = { x: 0.5, y: 0.5, zoom: 1 };
const HINTS = {
  looking: "Zoom in to see the pictures. Drag with Shift to select.",
  lasso: "Draw round the pictures to select.",
  keys: "Arrows move, + and − zoom. Space sets a corner of the lasso, and Enter selects.",
};

/** These outlast the view, so that Back finds the map as it was. */
const kept = { camera: { ...HOME }, colouring: "cluster", loading: null, items: 0, round: 0 };

async function fetchMap() {
  const map = await get("explore/map");
  return { ...map, placeOf: new Map(map.ids.map((id, at) => [id, at])) };
}

/** By the even-odd rule. */
function isInside(x, y, corners) {
  let isIn = false;
  for (let at = 0, before = corners.length - 1; at < corners.length; before = at++) {
    const [a, b] = [corners[at], corners[before]];
    if (a.y > y !== b.y > y && x < a.x + ((y - a.y) * (b.x - a.x)) / (b.y - a.y)) isIn = !isIn;
  }
  return isIn;
}

const median = (values) => Float32Array.from(values).sort()[values.length >> 1];

export class MapPane {
  /** The lasso so far, as places on the map. */
  corners = [];
  /** By id, where each finger or the mouse is held down. */
  pointers = new Map();
  labels = [];

  /** `onenlarge` takes what `openViewer` does. */
  constructor(onenlarge, signal) {
    Object.assign(this, { onenlarge, signal });
    this.canvas = h("canvas", {
      tabindex: 0, role: "application", "aria-label": `Map of the collection. ${HINTS.keys}`,
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.drag(event),
      onpointerup: (event) => this.release(event),
      onpointercancel: () => (this.pointers.clear(), this.setLasso(false)),
      onwheel: (event) => this.wheel(event),
      onkeydown: (event) => this.key(event),
      onfocus: () => this.redraw(),
      onblur: () => this.redraw(),
    });
    const choices = Object.keys(COLOURINGS).map((value) => h("option", { value, selected: value === kept.colouring }, `Colour by ${value}`));
    this.choice = h("select", { "aria-label": "Colours", onchange: () => this.colour(this.choice.value) }, choices);
    this.lassoButton = button("Lasso", () => (this.setLasso(!this.isLasso), this.canvas.focus()), { key: "L" });
    [this.legend, this.hint, this.notice] = [h("div.key"), h("p.hint"), h("div.cover")];
    this.element = h("section.map", { "aria-label": "Map" },
      h("div.actions", {}, this.choice, this.lassoButton,
        iconButton("mixed", "Zoom out (−)", () => this.zoom(1 / 1.5)),
        iconButton("plus", "Zoom in (+)", () => this.zoom(1.5)),
        iconButton("enlarge", "Show all of the map (0)", () => this.move(HOME)),
      ),
      h("div.ground", {}, this.canvas, this.notice),
      this.legend,
      this.hint,
    );
    const resizing = new ResizeObserver(() => this.redraw());
    resizing.observe(this.canvas);
    signal.addEventListener("abort", () => resizing.disconnect());
    on("proposals", () => kept.colouring === "cluster" && this.colour(), signal);
    on("tags", () => kept.colouring === "tag" && this.colour(), signal);
    this.setLasso(false);
  }

  get keys() {
    const ways = Object.keys(COLOURINGS);
    return {
      c: () => this.colour(ways[(ways.indexOf(kept.colouring) + 1) % ways.length]),
      l: () => this.lassoButton.click(),
      "-": () => this.zoom(1 / 1.5),
      "+": () => this.zoom(1.5),
      "=": () => this.zoom(1.5),
      0: () => this.move(HOME),
    };
  }

  /** Show the map of the images that are in the clusters. */
  async load() {
    if (kept.items !== explored.items) Object.assign(kept, { items: explored.items, camera: { ...HOME } });
    if (kept.round !== explored.round) Object.assign(kept, { round: explored.round, loading: fetchMap() });
    const { loading } = kept;
    if (!this.map) fill(this.notice, h("p.hint", {}, "Drawing the map…"));
    try {
      const map = await loading;
      if (loading !== kept.loading || this.signal.aborted) return;
      if (map !== this.map) Object.assign(this, { map, tints: null, painter: new Painter(this.canvas, map, () => this.redraw()) });
      fill(this.notice);
      await this.colour();
    } catch (failure) {
      kept.round = 0;
      fill(this.notice, emptyState("The map could not be drawn", failure.message, button("Try again", () => this.load())));
    }
  }

  async colour(way = kept.colouring) {
    this.choice.value = kept.colouring = way;
    const [{ map }, turn] = [this, (this.turn = {})];
    if (!map) return;
    for await (const { groups, tints } of COLOURINGS[way](map)) {
      if (turn !== this.turn || this.signal.aborted) return;
      const largest = groups.filter(({ items }) => items.length).sort((a, b) => b.items.length - a.items.length).slice(0, MOST_IN_LEGEND);
      const middle = ({ name, items }) => ({ name, x: median(items.map((at) => map.x[at])), y: median(items.map((at) => map.y[at])) });
      Object.assign(this, { tints, labels: way === "cluster" ? largest.map(middle) : [] });
      this.drawLegend(way, largest);
    }
  }

  /** The cards are the clusters' legend. Pressing an entry shows only its items. */
  drawLegend(way, groups) {
    const focused = [...this.legend.children].indexOf(document.activeElement);
    const entries = (way === "cluster" ? [] : groups).map(({ name, tint, items }) => {
      const onclick = () => ((this.only = this.only === name ? null : name), this.drawLegend(way, groups));
      return h("button", { type: "button", "aria-pressed": `${name === this.only}`, onclick },
        styled(h("i.swatch"), { background: colourAt(tint) }), h("bdi", {}, name), " ", h("small", {}, number(items.length)));
    });
    fill(this.legend, entries, way === "tag" && !groups.length && h("p.hint", {}, "No picture has a tag yet."));
    entries[focused]?.focus();
    this.chosen = way === "cluster" ? null : groups.find(({ name }) => name === this.only)?.items;
    this.highlight(null);
  }

  /** Make all but a cluster faint. With null, the legend's choice holds. */
  highlight(cluster) {
    const items = cluster && this.map ? itemsOf(this.map, cluster) : this.chosen;
    this.lit = items && new Uint8Array(this.map.ids.length);
    for (const at of items ?? []) this.lit[at] = 1;
    this.redraw();
  }

  get view() {
    const [{ clientWidth: width, clientHeight: height }, { x, y, zoom }] = [this.canvas, kept.camera];
    const scale = 0.9 * zoom * Math.min(width, height);
    return { width, height, scale, left: width / 2 - scale * x, top: height / 2 - scale * y };
  }

  placeAt({ offsetX, offsetY }) {
    const { left, top, scale } = this.view;
    return { x: (offsetX - left) / scale, y: (offsetY - top) / scale };
  }

  move({ x, y, zoom = kept.camera.zoom }) {
    const within = (value) => Math.min(Math.max(value, -0.1), 1.1);
    kept.camera = { x: within(x), y: within(y), zoom };
    this.redraw();
  }

  pan(across, down) {
    const { scale } = this.view;
    this.move({ x: kept.camera.x + across / scale, y: kept.camera.y + down / scale });
  }

  /** The place `around` stays where it is on the screen. */
  zoom(factor, around = kept.camera) {
    const { x, y, zoom: before } = kept.camera;
    const zoom = Math.min(Math.max(before * factor, 0.7), MOST_ZOOM);
    this.move({ x: around.x + ((x - around.x) * before) / zoom, y: around.y + ((y - around.y) * before) / zoom, zoom });
  }

  wheel(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 20 : 1);
    // A pinch on a touchpad comes as a wheel with Ctrl, in small steps.
    this.zoom(Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), this.placeAt(event));
  }

  press(event) {
    if (event.button) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, { offsetX: event.offsetX, offsetY: event.offsetY });
    const isAlone = this.pointers.size === 1;
    this.travelled = isAlone ? 0 : Infinity;
    this.corners = isAlone && (this.isLasso || event.shiftKey) ? [this.placeAt(event)] : [];
  }

  drag(event) {
    const [from, { offsetX, offsetY }] = [this.pointers.get(event.pointerId), event];
    if (!from) return;
    const other = [...this.pointers.values()].find((pointer) => pointer !== from);
    this.pointers.set(event.pointerId, { offsetX, offsetY });
    const apart = (a, b) => Math.hypot(a.offsetX - b.offsetX, a.offsetY - b.offsetY);
    this.travelled += apart(from, event);
    if (other) this.zoom(apart(event, other) / (apart(from, other) || 1), this.placeAt(other));
    else if (this.corners.length) this.corners.push(this.placeAt(event)), this.redraw();
    else this.pan(from.offsetX - offsetX, from.offsetY - offsetY);
  }

  release(event) {
    if (!this.pointers.delete(event.pointerId)) return;
    if (this.travelled < CLICK_SLACK) (this.corners = []), this.enlarge(event, REACH);
    else if (this.corners.length) this.select(this.corners);
  }

  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = event.shiftKey ? 4 * STEP : STEP;
    const { width, height } = this.view;
    const edges = [[0, 0], [width, 0], [width, height], [0, height]].map(([offsetX, offsetY]) => this.placeAt({ offsetX, offsetY }));
    const action = {
      ArrowLeft: () => this.pan(-step, 0),
      ArrowRight: () => this.pan(step, 0),
      ArrowUp: () => this.pan(0, -step),
      ArrowDown: () => this.pan(0, step),
      " ": () => (speak(count(this.corners.push(kept.camera), "corner")), this.redraw()),
      Enter: () => this.select(this.corners.length ? [...this.corners, kept.camera] : edges),
      Escape: () => this.setLasso(false),
      v: () => this.enlarge({ offsetX: width / 2, offsetY: height / 2 }, Infinity),
    }[event.key];
    if (action) event.preventDefault(), action();
  }

  setLasso(isOn) {
    this.corners = [];
    this.lassoButton.ariaPressed = this.isLasso = isOn;
    this.canvas.classList.toggle("lasso", isOn);
    this.redraw();
  }

  /** Open what lies within the corners in the usual grid. What the legend hides is left out. */
  select(corners) {
    const { ids = [], x, y } = this.map ?? {};
    const chosen = this.chosen && new Set(this.chosen);
    const caught = ids.filter((_, at) => (!chosen || chosen.has(at)) && isInside(x[at], y[at], corners));
    this.setLasso(this.isLasso);
    if (caught.length) go(linkTo({ view: "images", by: "lasso", query: keepPicked(caught) }));
    else toast(`No ${noun()} lies inside the lasso.`);
  }

  async enlarge(spot, reach) {
    if (!this.tints) return;
    const [{ ids, x, y }, place] = [this.map, this.placeAt(spot)];
    const away = (at) => this.view.scale * Math.hypot(x[at] - place.x, y[at] - place.y);
    const within = (value, start, length) => value >= start && value <= start + length;
    const box = this.painter.boxes.find((box) => within(spot.offsetX, box.x, box.wide) && within(spot.offsetY, box.y, box.tall));
    const gaps = x.map((_, at) => Math.hypot(x[at] - place.x, y[at] - place.y));
    const nearest = gaps.indexOf(gaps.reduce((a, b) => Math.min(a, b)));
    if (!box && away(nearest) > reach) return;
    const found = await post("explore/cards", { ids: [ids[box?.at ?? nearest]] });
    if (found.length && !this.signal.aborted) this.onenlarge([found[0].card], 0, {});
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => ((this.frame = null), this.draw()));
  }

  draw() {
    const { view, canvas, corners } = this;
    const usesKeys = canvas.matches(":focus-visible") && !this.pointers.size;
    const hint = HINTS[usesKeys ? "keys" : this.isLasso ? "lasso" : "looking"];
    if (this.hint.textContent !== hint) fill(this.hint, hint);
    if (!this.tints || !view.width || !view.height || this.signal.aborted) return;
    const withPictures = kept.camera.zoom >= PICTURES_FROM || this.map.ids.length <= FEW;
    this.painter.paint(view, this.tints, this.lit, withPictures);
    const [{ context }, { color, backgroundColor }] = [this.painter, getComputedStyle(canvas)];
    const onScreen = ({ x, y }) => [view.left + view.scale * x, view.top + view.scale * y];
    Object.assign(context, { font: "600 12px Inter, system-ui, sans-serif", textAlign: "center", lineJoin: "round", lineWidth: 4, strokeStyle: backgroundColor, fillStyle: color });
    const written = [];
    for (const label of withPictures ? [] : this.labels) {
      const [[x, y], half] = [onScreen(label), context.measureText(label.name).width / 2];
      if (written.some((other) => Math.abs(other.y - y) < 14 && Math.abs(other.x - x) < other.half + half + 4)) continue;
      written.push({ x, y, half });
      context.strokeText(label.name, x, y);
      context.fillText(label.name, x, y);
    }
    const path = new Path2D();
    for (const corner of [...corners, ...(usesKeys && corners.length ? [kept.camera] : [])]) path.lineTo(...onScreen(corner));
    path.closePath();
    if (usesKeys) path.addPath(new Path2D(`M${view.width / 2} ${view.height / 2}m-9 0h18m-9 -9v18`));
    context.stroke(path);
    Object.assign(context, { lineWidth: 1.5, strokeStyle: color }).stroke(path);
  }
}
