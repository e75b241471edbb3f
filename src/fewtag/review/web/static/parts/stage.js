// One picture, large, on which a person can point. A region is shown as its crop, or outlined in its photo.

import { pictureOf } from "../api.js";
import { fill, h, icon, iconButton, moment, styled } from "../dom.js";
import { DOUBLE_PRESS_MS } from "../keys.js";
import { mark } from "./evidence.js";

// A tiny picture blown up to the whole screen is harder to recognise.
const MOST_ENLARGED = 3;
const SMALLEST_SHOWN = 480;
const DRAG_PIXELS = 6;
const SAME_FRAME = 0.002;
const FRAME_MS = 200;

export class Stage {
  element = h("div.stage");
  #marks = h("div.marks");
  #scrubber = h("div.scrubber");
  #frames = [];
  #playButton = iconButton("clip", "Play through the frames (Space)", () => this.play(!this.#playing));
  #playing = null;
  #areas = {};
  #pointedAt = performance.now();

  /** `onpoint` gets the area of a dragged box, or one of no size for a click. */
  constructor(onpoint = null) {
    if (!onpoint) return;
    this.#marks.classList.add("pointable");
    this.#marks.addEventListener("pointerdown", (event) => event.button === 0 && this.#drag(event, onpoint));
  }

  /** The thumbnail stands in until the large picture is there. Resolves to whether that came. */
  show(card) {
    if (card !== this.card) {
      this.time = card.when ?? (card.pages > 1 ? card.cover : 0);
      this.mark({});
      this.setFrames([]);
    }
    this.card = card;
    this.whole = false;
    const frame = { id: card.id, when: this.time };
    return this.#draw(card, pictureOf(frame, "large"), h("img", { src: pictureOf(frame), alt: "" }), this.#marks);
  }

  /** Show these areas, by kind, in place of the earlier ones. In a clip, they belong to the frame at `when`, but a pointer has its own second. */
  mark(areas, when = null) {
    [this.#areas, this.markedAt] = [areas, when];
    const isNow = (time) => time == null || Math.abs(time - this.time) < SAME_FRAME;
    const layers = Object.entries(areas).map(([kind, area]) => area && isNow(kind === "pointer" ? area[4] : when) && mark(this.card, area.slice(0, 4), kind));
    fill(this.#marks, layers, this.#marks.querySelector(".dragged"));
  }

  /** Offer these seconds of a clip, or pages of a stack, to step through. */
  setFrames(frames) {
    this.#frames = frames;
    this.play(false);
    const view = this.card?.pages > 1 ? "page" : "frame";
    const oninput = ({ target }) => this.seek(frames[target.value]);
    // On the slider, the arrows mean frames and not images.
    const onkeydown = (event) => event.key.startsWith("Arrow") && event.stopPropagation();
    fill(this.#scrubber, frames.length > 1 && [
      this.#playButton,
      iconButton("left", `Previous ${view} (,)`, () => this.stepFrame(-1)),
      h("input", { type: "range", max: frames.length - 1, "aria-label": view === "page" ? "Page" : "Frame", oninput, onkeydown }),
      iconButton("right", `Next ${view} (.)`, () => this.stepFrame(1)),
      h("output"),
    ]);
    this.#drawTime();
  }

  get keys() {
    return { ",": () => this.stepFrame(-1), ".": () => this.stepFrame(1), Space: () => this.play(!this.#playing) };
  }

  /** Go round the frames, each as soon as it has come, until anything else moves or points. */
  async play(on) {
    const run = (this.#playing = on && this.#frames.length > 1 ? {} : null);
    fill(this.#playButton, icon(run ? "pause" : "clip")).ariaPressed = Boolean(run);
    while (run && run === this.#playing && this.element.isConnected) {
      const time = this.#frames[(this.#frameNumber + 1) % this.#frames.length];
      const next = h("img", { src: this.#pictureAt(time) });
      await Promise.allSettled([next.decode(), new Promise((resolve) => setTimeout(resolve, FRAME_MS))]);
      if (run === this.#playing) this.#moveTo(time);
    }
  }

  #pictureAt(time) {
    return pictureOf({ id: this.card.id, when: time }, this.whole ? "whole" : "large");
  }

  stepFrame(by) {
    this.seek(this.#frames[this.#frameNumber + by]);
  }

  seek(time) {
    this.play(false);
    this.#moveTo(time);
  }

  /** The last frame stays until this one has come. */
  #moveTo(time) {
    if (time == null || Math.abs(time - this.time) < SAME_FRAME) return;
    this.time = time;
    this.element.querySelector("img.large")?.setAttribute("src", this.#pictureAt(time));
    this.mark(this.#areas, this.markedAt);
    this.#drawTime();
  }

  get #frameNumber() {
    return Math.max(this.#frames.findLastIndex((time) => time < this.time + SAME_FRAME), 0);
  }

  #drawTime() {
    const [slider, reading] = this.#scrubber.querySelectorAll("input, output");
    if (!slider) return;
    slider.value = this.#frameNumber;
    reading.value = slider.ariaValueText = moment(this.card, this.time);
  }

  /** `size` is the photo's width and height. */
  toggleWhole([width, height]) {
    if (!this.card.box || this.whole) return this.show(this.card);
    this.whole = true;
    const [left, top] = this.card.box;
    const outline = styled(h("div.outline"), {
      left: `${(100 * left) / width}%`,
      top: `${(100 * top) / height}%`,
      width: `${(100 * this.card.width) / width}%`,
      height: `${(100 * this.card.height) / height}%`,
    });
    return this.#draw({ width, height }, pictureOf({ id: this.card.id, when: this.time }, "whole"), outline);
  }

  #draw({ width, height }, src, ...extras) {
    const image = h("img.large", { src, alt: this.card.path });
    const frame = styled(h("div.frame", {}, extras, image), {
      "--aspect": width / height,
      "--widest": `${Math.max(MOST_ENLARGED * width, SMALLEST_SHOWN)}px`,
    });
    fill(this.element, h("div.screen", {}, frame), this.#scrubber);
    return new Promise((resolve) => {
      image.onload = () => resolve(true);
      image.onerror = () => (fill(frame, h("span.broken", {}, "This file cannot be shown. Was it moved?")), resolve(false));
    });
  }

  #drag(start, onpoint) {
    const [layer, { card }, ended] = [this.#marks, this, new AbortController()];
    const { left, top, width, height } = layer.getBoundingClientRect();
    const within = (share) => Number(Math.min(Math.max(share, 0), 1).toFixed(4));
    const place = (event) => [within((event.clientX - left) / width), within((event.clientY - top) / height)];
    const areaTo = (event) => {
      const isClick = Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) < DRAG_PIXELS;
      const [[x, y], [otherX, otherY]] = [place(start), place(isClick ? start : event)];
      return [Math.min(x, otherX), Math.min(y, otherY), Math.max(x, otherX), Math.max(y, otherY)];
    };
    const erase = () => layer.querySelector(".dragged")?.remove();
    const listen = (name, listener) => layer.addEventListener(name, listener, { signal: ended.signal });
    this.play(false);
    layer.setPointerCapture(start.pointerId);
    listen("pointermove", (event) => (erase(), layer.append(mark(card, areaTo(event), "dragged"))));
    listen("lostpointercapture", () => (erase(), ended.abort()));
    listen("pointerup", (event) => {
      // The second half of a double click, here or on the tile that opened this, points at nothing.
      const area = areaTo(event);
      const isSecond = area[0] === area[2] && event.timeStamp < this.#pointedAt + DOUBLE_PRESS_MS;
      if (isSecond || card !== this.card) return;
      this.#pointedAt = event.timeStamp;
      onpoint(area);
    });
  }
}

export function preload(card) {
  if (card) new Image().src = pictureOf(card, "large");
}
