// Marking and enlarging the evidence for a tag. An area is [left, top, right, bottom], in shares of a picture.

import { fill, vector } from "../dom.js";

const ZOOM = "fewtag:zoom";
const CONTEXT = 2;
const CLOSEST = 0.3;
const CLICK = 0.01;
const WHOLE = [0, 0, 1, 1];

export const isZoomed = () => localStorage.getItem(ZOOM) === "true";
export const toggleZoom = () => localStorage.setItem(ZOOM, !isZoomed());

/** The area with some of what surrounds it. It has the picture's shape, so a tile keeps its place. */
export function surroundings([left, top, right, bottom]) {
  const side = Math.min(Math.max(CONTEXT * Math.max(right - left, bottom - top), CLOSEST), 1);
  const [x, y] = [left + right, top + bottom].map((sum) => Math.min(Math.max((sum - side) / 2, 0), 1 - side));
  return [x, y, x + side, y + side].map((share) => Number(share.toFixed(3)));
}

/** A layer to lay over the part of a card's picture that is `shown`. A click’s area, which has next to no size, is a ring. */
export function mark({ width, height }, [left, top, right, bottom], kind, shown = WHOLE) {
  const [x, y, side] = [shown[0], shown[1], shown[2] - shown[0]];
  const shape = (line) => Math.max(right - left, bottom - top) < CLICK
    ? vector("circle", { class: line, cx: left * width, cy: top * height, r: (side * Math.max(width, height)) / 45 })
    : vector("rect", { class: line, x: left * width, y: top * height, width: (right - left) * width, height: (bottom - top) * height });
  const viewBox = [x * width, y * height, side * width, side * height].join(" ");
  return fill(vector("svg", { class: `mark ${kind}`, viewBox, "aria-hidden": "true" }), shape("halo"), shape("line"));
}
