// One picture, large. A region is shown as its crop, or outlined in its photo.

import { pictureOf } from "../api.js";
import { fill, h, styled } from "../dom.js";

// A tiny picture blown up to the whole screen is harder to recognise.
const MOST_ENLARGED = 3;
const SMALLEST_SHOWN = 480;

export class Stage {
  element = h("div.stage");

  /** The thumbnail stands in until the large picture is there. Resolves to whether that came. */
  show(card) {
    this.card = card;
    this.whole = false;
    return this.#draw(card, pictureOf(card, "large"), h("img", { src: pictureOf(card), alt: "" }));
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
    return this.#draw({ width, height }, pictureOf(this.card, "whole"), outline);
  }

  #draw({ width, height }, src, extra) {
    const image = h("img.large", { src, alt: this.card.path });
    const frame = styled(h("div.frame", {}, extra, image), {
      "--aspect": width / height,
      "--widest": `${Math.max(MOST_ENLARGED * width, SMALLEST_SHOWN)}px`,
    });
    fill(this.element, frame);
    return image.decode().then(
      () => true,
      () => (fill(frame, h("span.broken", {}, "This file cannot be shown. Was it moved?")), false),
    );
  }
}

export function preload(card) {
  if (card) new Image().src = pictureOf(card, "large");
}
