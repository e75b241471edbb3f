// Images drawn at random, each answered for every tag. The estimate of quality rests on them.

import { Failure, get, post } from "../api.js";
import { button, count, emptyState, fileName, fill, h, icon, number, percent } from "../dom.js";
import { bindKeys, keepFocusOnClicks } from "../keys.js";
import { tagBox } from "../parts/complete.js";
import { speak } from "../parts/notices.js";
import { Stage, preload } from "../parts/stage.js";
import { go, linkTo } from "../route.js";
import { save } from "../saving.js";
import { on, store } from "../store.js";

export const RANDOM_GOAL = 50;
const ALL_LISTED = 24;
const LIKELIEST = 15;
const KEYED_ROWS = 9;

export function randomView(root, _place, signal) {
  if (store.tags.length) return new RandomPage(root, signal).next();
  const start = button("Add tags", () => go(linkTo({ view: "images" })), { kind: "primary" });
  fill(root, emptyState("First, name your tags", "Random images then tell you how good the tags are.", start));
}

class RandomPage {
  stage = new Stage();
  rows = h("div.ticks", { role: "group", "aria-label": "Tags that apply" });
  progress = h("div.goal");
  note = h("p.hint");
  skipped = [];
  /** The ticks of each image that was saved here, for when an undo brings it back. */
  saved = new Map();
  busy = true;

  constructor(root, signal) {
    const box = tagBox({ label: "Type a tag", onpick: (name) => this.tick(name, true), onempty: () => this.save() });
    this.saveButton = button("Save", () => this.save(), { kind: "primary", key: "Enter" });
    this.body = h("div.split", { tabindex: -1 },
      h("div.theatre", {}, this.stage.element),
      h("div.panel", {},
        h("header", {}, h("h2", {}, "Tick every tag that applies")),
        box.element,
        h("div.scroll", {}, this.rows, this.note),
        h("footer", {}, button("Skip", () => this.skip(), { key: "K" }), this.saveButton),
      ),
    );
    keepFocusOnClicks(this.body);
    const title = h("div.title", {}, h("h1", {}, "Label at random"), h("p.figures", {}, "A fair sample is what tells how good the tags are"));
    fill(root, h("header.bar", {}, title, this.progress), this.body);
    const keys = {
      Enter: () => this.save(),
      k: () => this.skip(),
      t: () => box.input.focus(),
      w: () => this.detail && this.stage.toggleWhole(this.detail.size),
    };
    for (let row = 0; row < KEYED_ROWS; row++) keys[row + 1] = () => this.rows.children[row]?.click();
    bindKeys(keys, signal);
    on("tags", () => this.drawProgress(), signal);
    on("reversed", () => this.next(), signal);
    this.drawProgress();
    this.body.focus();
  }

  drawProgress() {
    const { random, estimate } = store.overview;
    fill(this.progress,
      h("span", {}, random < RANDOM_GOAL ? `${random} of ${RANDOM_GOAL}` : `${number(random)} labelled`),
      h("progress", { max: RANDOM_GOAL, value: random, "aria-label": "Random images labelled" }),
      estimate && h("span", {}, `F1 about ${percent(estimate.value)}`),
    );
  }

  async next() {
    this.setBusy(true);
    try {
      await this.load();
    } catch (failure) {
      if (!(failure instanceof Failure)) throw failure;
      const again = button("Try again", () => go(location.hash));
      this.body.className = "body";
      this.body.ariaBusy = false;
      fill(this.body, emptyState("The next image could not be loaded", failure.message, again));
    }
  }

  async load() {
    const [first, second] = await post("search", { by: "random", n: 2, skip: this.skipped });
    if (!first) {
      const onward = button("Overview", () => go(linkTo({ view: "overview" })), { kind: "primary", key: "O" });
      this.body.className = "body";
      return fill(this.body, emptyState("That was all of them", "Every image is labelled, or was skipped.", onward));
    }
    if (!this.stage.element.isConnected) return go(location.hash);
    preload(second?.card);
    this.detail = await get(`images/${first.card.id}`);
    const { card, tags } = this.detail;
    // Guesses are never ticked beforehand: people go along with them, and flatter the estimate.
    this.ticked = new Set(this.saved.get(card.id) ?? first.yes);
    const offered = tags.length <= ALL_LISTED ? store.tags : tags.slice(0, LIKELIEST);
    this.listed = new Set([...offered.map((tag) => tag.name), ...this.ticked]);
    this.draw();
    const seen = await this.stage.show(card);
    this.setBusy(false);
    this.saveButton.disabled = !seen;
    speak(fileName(card));
  }

  setBusy(busy) {
    this.busy = this.saveButton.disabled = busy;
    this.body.ariaBusy = busy;
  }

  draw() {
    const focused = [...this.rows.children].indexOf(document.activeElement);
    fill(this.rows, [...this.listed].map((name, row) => {
      const toggle = () => this.tick(name, !this.ticked.has(name));
      const onkeydown = (event) => event.key === " " && (event.preventDefault(), toggle());
      const state = { role: "checkbox", tabindex: 0, "aria-checked": `${this.ticked.has(name)}` };
      return h("div.tick", { ...state, onclick: toggle, onkeydown },
        h("span.box", {}, icon("yes")),
        h("bdi.name", {}, name),
        row < KEYED_ROWS && h("kbd", { "aria-hidden": "true" }, `${row + 1}`),
      );
    }));
    this.rows.children[focused]?.focus();
    const unlisted = this.detail.tags.filter((tag) => !this.listed.has(tag.name)).length;
    fill(this.note, `What you leave unticked is saved as a no${unlisted ? `, as are the ${count(unlisted, "tag")} not listed` : ""}.`);
    fill(this.saveButton.firstChild, this.ticked.size ? `Save ${count(this.ticked.size, "tag")}` : "None of them");
  }

  tick(name, value) {
    if (this.busy) return;
    this.listed.add(name);
    if (value) this.ticked.add(name);
    else this.ticked.delete(name);
    this.draw();
    speak(`${name}: ${value ? "yes" : "no"}`);
  }

  async save() {
    if (this.saveButton.disabled) return;
    const applies = (name) => [...this.ticked].some((one) => one === name || one.startsWith(`${name}|`));
    const names = [...this.detail.tags.map((tag) => tag.name), ...this.ticked];
    const tags = Object.fromEntries(names.map((name) => [name, applies(name)]));
    this.setBusy(true);
    this.saved.set(this.detail.card.id, this.ticked);
    await save({ [this.detail.card.id]: tags }, "random").finally(() => this.next());
  }

  skip() {
    if (this.busy) return;
    this.skipped.push(this.detail.card.id);
    return this.next();
  }
}
