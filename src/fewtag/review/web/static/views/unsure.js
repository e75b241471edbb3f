// The images whose tags are neither given nor ruled out, one at a time.

import { button, count, deepest, emptyState, fill, h, lastPart, percent } from "../dom.js";
import { go, linkTo } from "../route.js";
import { noun, on, store } from "../store.js";
import { RandomPage } from "./random.js";

const NAMED = 4;
const HOW = "To have images set aside for a person, run fewtag tag with --min-precision, and with --min-recall to limit what is missed.";

export function unsureView(root, _place, signal) {
  if (store.overview.unsure) return new UnsurePage(root, null, signal).next();
  const onward = button("Overview", () => go(linkTo({ view: "overview" })), { kind: "primary", key: "O" });
  fill(root, emptyState("Nothing is unsure", store.overview.promise.join(" ") || HOW, onward));
  on("tags", () => store.overview.unsure && go(location.hash), signal);
}

class UnsurePage extends RandomPage {
  static source = {
    by: "unsure",
    occasion: "chosen",
    title: "Unsure",
    purpose: "The model leaves these to you",
    ending: "Every unsure image is answered, or was skipped.",
  };
  doubts = h("p.hint");

  drawProgress() {
    fill(this.progress, h("span", {}, `${count(store.overview.unsure, noun())} left`));
  }

  /** These answers enter no estimate, so the tags that are given need not be ticked again. */
  startsTicked(tag) {
    return tag.answer ?? tag.guess;
  }

  draw() {
    super.draw();
    const doubts = this.detail.tags.filter((tag) => tag.unsure).map((tag) => `${lastPart(tag.name)} ${percent(tag.probability)}`);
    // Their rows can lie out of sight, and Enter would still save them.
    const guessed = this.names(this.given.filter(({ guess, answer }) => guess && answer == null));
    this.heading.parentNode.after(fill(this.doubts,
      guessed.length > 0 && h("div", {}, `Guessed, and ticked for you: ${deepest(guessed)}`),
      doubts.length > 0 && `Unsure of: ${doubts.slice(0, NAMED).join(", ")}`,
    ));
  }
}
