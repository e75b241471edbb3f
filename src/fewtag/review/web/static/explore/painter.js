// Painting the map on a canvas: a dot for each item and, close up, thumbnails.

import { pictureOf } from "../api.js";
import { colourAt } from "./palette.js";

/** Beyond so many dots, writing pixels is many times quicker than drawing circles. */
const MOST_CIRCLES = 3000;
const THUMBNAIL = 54;
const [KEPT, AT_ONCE] = [1200, 4];
const FAINT = 0.12;

/** By id, in the order of their last use: a bitmap, or null while it loads or if it cannot. */
const bitmaps = new Map();
let loading = 0;

function bitmapOf(id, onload) {
  const isKnown = bitmaps.has(id);
  if (!isKnown && loading >= AT_ONCE) return null;
  const bitmap = bitmaps.get(id) ?? null;
  bitmaps.delete(id);
  bitmaps.set(id, bitmap);
  if (bitmaps.size > KEPT) bitmaps.delete(bitmaps.keys().next().value);
  if (!isKnown) {
    loading++;
    shrunk(id).then((small) => bitmaps.set(id, small), () => {}).finally(() => (loading--, onload()));
  }
  return bitmap;
}

async function shrunk(id) {
  const image = Object.assign(new Image(), { src: pictureOf({ id }) });
  await image.decode();
  const side = image.width > image.height ? "resizeWidth" : "resizeHeight";
  return createImageBitmap(image, { [side]: 2.5 * THUMBNAIL, resizeQuality: "medium" });
}

/** A colour as a pixel of `ImageData`. */
function pixelOf(colour, alpha) {
  const bytes = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(...bytes, 255 * alpha).buffer)[0];
}

/** A `view` has a `width` and `height`, and puts the place (x, y) at (left + scale x, top + scale y). */
export class Painter {
  /** By level of zoom, the items that get a thumbnail. */
  #spread = new Map();
  /** The boxes of the thumbnails last painted. */
  boxes = [];

  constructor(canvas, map, onload) {
    Object.assign(this, { canvas, map, onload, context: canvas.getContext("2d") });
  }

  /** `tints` has each item's place in the palette. With `lit`, the items for which it is 0 are faint. */
  paint(view, tints, lit, withPictures) {
    const { canvas, context, map: { x, y } } = this;
    const { width, height, left, top, scale } = view;
    const inView = [];
    for (let at = 0; at < x.length; at++) {
      const across = left + scale * x[at];
      const down = top + scale * y[at];
      if (across >= 0 && across < width && down >= 0 && down < height) inView.push(at);
    }
    const isDense = inView.length > MOST_CIRCLES;
    const ratio = Math.min(devicePixelRatio, 2);
    const size = [Math.ceil(width * ratio), Math.ceil(height * ratio)];
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.clearRect(0, 0, width + 1, height + 1);
    const radius = Math.min(Math.max(scale / Math.sqrt(x.length) / 6, 0.8), 5);
    if (isDense) this.#pixels(inView, view, tints, lit, radius, ratio);
    else this.#circles(inView, view, tints, lit, radius);
    this.boxes = withPictures ? this.#thumbnails(view, tints, lit) : [];
  }

  #circles(items, { left, top, scale }, tints, lit, radius) {
    const { context, map: { x, y } } = this;
    for (const at of items) {
      context.globalAlpha = lit && !lit[at] ? FAINT : 0.9;
      context.fillStyle = colourAt(tints[at]);
      context.beginPath();
      context.arc(left + scale * x[at], top + scale * y[at], radius, 0, 7);
      context.fill();
    }
    context.globalAlpha = 1;
  }

  #pixels(items, { left, top, scale }, tints, lit, radius, ratio) {
    const { context, canvas: { width, height }, map: { x, y } } = this;
    if (this.image?.width !== width || this.image.height !== height) this.image = new ImageData(width, height);
    const pixels = new Uint32Array(this.image.data.buffer).fill(0);
    const side = Math.max(Math.round(1.7 * radius * ratio), 1);
    for (const isLit of lit ? [0, 1] : [1]) {
      const colours = [];
      for (const at of items) {
        if (lit && lit[at] !== isLit) continue;
        const colour = (colours[tints[at] + 1] ??= pixelOf(colourAt(tints[at]), isLit ? 1 : FAINT));
        const across = Math.min(Math.max((ratio * (left + scale * x[at]) - side / 2) | 0, 0), width - side);
        const down = Math.max((ratio * (top + scale * y[at]) - side / 2) | 0, 0);
        for (let row = down; row < down + side; row++) {
          for (let step = 0; step < side; step++) pixels[row * width + across + step] = colour;
        }
      }
    }
    context.putImageData(this.image, 0, 0);
  }

  #thumbnails({ width, height, left, top, scale }, tints, lit) {
    const { context, map: { ids, x, y } } = this;
    // Within a level the same pictures stay, and grow, so that none flickers while the map moves.
    const level = Math.floor(2 * Math.log2(scale));
    if (!this.#spread.has(level)) this.#spread.set(level, this.#apart(THUMBNAIL / 2 ** (level / 2)));
    const side = (0.92 * THUMBNAIL * scale) / 2 ** (level / 2);
    const boxes = [];
    for (const at of this.#spread.get(level)) {
      const [across, down] = [left + scale * x[at], top + scale * y[at]];
      if (across < -side || across > width + side || down < -side || down > height + side || (lit && !lit[at])) continue;
      const bitmap = bitmapOf(ids[at], this.onload);
      if (!bitmap) continue;
      const [wide, tall] = [bitmap.width, bitmap.height].map((length) => (side * length) / Math.max(bitmap.width, bitmap.height));
      const box = { at, x: across - wide / 2, y: down - tall / 2, wide, tall };
      context.fillStyle = colourAt(tints[at]);
      context.fillRect(box.x - 2, box.y - 2, wide + 4, tall + 4);
      context.drawImage(bitmap, box.x, box.y, wide, tall);
      boxes.push(box);
    }
    return boxes;
  }

  /** Items of which no two lie within `gap` of each other. */
  #apart(gap) {
    const { x, y } = this.map;
    const [taken, columns] = [new Map(), Math.ceil(1 / gap) + 3];
    const around = [-1, 0, 1].flatMap((down) => [-1, 0, 1].map((across) => down * columns + across));
    for (let at = 0; at < x.length; at++) {
      const cell = Math.floor(y[at] / gap) * columns + Math.floor(x[at] / gap);
      const isClose = (other) => Math.abs(x[other] - x[at]) < gap && Math.abs(y[other] - y[at]) < gap;
      if (!taken.has(cell) && !around.some((step) => taken.has(cell + step) && isClose(taken.get(cell + step)))) taken.set(cell, at);
    }
    return [...taken.values()];
  }
}
