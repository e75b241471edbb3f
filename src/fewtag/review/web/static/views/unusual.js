// What is unlike anything labelled: outliers, defects, and kinds that have no label.

import { post } from "../api.js";
import { button, count, emptyState, fill, h } from "../dom.js";
import { bindKeys } from "../keys.js";
import { go, linkTo } from "../route.js";
import { sendAll } from "../saving.js";
import { noun, on, store } from "../store.js";
import { ImagesPage } from "./images.js";

const BASES = {
  collection: () => "Least like the rest first. To find defects, select some good ones and press Normal.",
  examples: (labelled) => `Least like your ${count(labelled, "normal example")} first`,
  classes: (labelled) => `Least like the ${count(labelled, `labelled ${noun()}`)} first`,
  model: () => "Least like the folder that the saved model came from first",
};

export const unusualView = (root, _place, signal) => new UnusualPage(root, signal).start();

class UnusualPage extends ImagesPage {
  /** The tiles that were called normal here, with the save that did it. */
  normal = new Map();

  constructor(root, signal) {
    super(root, "unusual", "", undefined, signal);
    root.querySelector("form.search").remove();
    this.wall.element.classList.add("marked");
    this.zoomButton.hidden = true;
    fill(this.zoomButton.querySelector("span"), "Zoom to the mark");
    fill(this.better.firstChild, "Rank again");
    const normal = button("", () => this.markNormal(), { key: "G" });
    // Once there are tags it saves a no to each, also to one such as "good".
    const label = () => fill(normal.firstChild, store.tags.length ? "Normal: none of the tags" : "Normal");
    label();
    on("tags", label, signal);
    this.box.element.before(normal);
    bindKeys({ g: () => this.markNormal(), "/": () => go(linkTo({ view: "images", by: "typing" })) }, signal);
    on("saved", () => (this.better.hidden = false), signal);
    on("reversed", ({ action, undone }) => {
      for (const mark of this.normal.values()) if (mark.action === action) mark.undone = undone;
      this.better.hidden = false;
      this.recaption();
    }, signal);
  }

  async start() {
    if (await this.rank()) await super.start();
    this.drawEnd();
  }

  async startAgain() {
    if (this.loading) return;
    await sendAll();
    if (await this.rank()) await super.startAgain();
    this.drawEnd();
  }

  /** Gives whether there is a ranking to show. */
  async rank() {
    fill(this.figures, "Comparing…");
    this.loading = this.scroller.ariaBusy = true;
    try {
      this.ranked = await post("unusual", {});
      this.ranking = this.ranked.revision;
      fill(this.figures, BASES[this.ranked.basis](this.ranked.labelled));
      return !this.signal.aborted;
    } catch (failure) {
      this.exhausted = true;
      fill(this.figures);
      fill(this.end, emptyState("The images could not be compared", failure.message, button("Try again", () => go(location.hash))));
      return false;
    } finally {
      this.loading = this.scroller.ariaBusy = false;
    }
  }

  drawEnd() {
    this.zoomButton.hidden = !this.wall.tiles.some(({ card }) => card.where);
    if (this.ranked?.unlabelled === 0) fill(this.end, emptyState("Nothing to rank", `Every ${noun()} is labelled.`));
  }

  caption(tile, yes) {
    const mark = this.normal.get(tile.card.id);
    super.caption(tile, yes);
    if (yes.length || !mark || mark.undone) return;
    fill(tile.caption, h("i", {}, "normal"));
    tile.control.ariaLabel += ", normal";
  }

  async markNormal() {
    if (!this.selected.size && this.wall.current) this.select([this.wall.current.card.id], true);
    const chosen = [...this.selected];
    if (!chosen.length) return;
    const mark = { action: await this.saveSelected({}, { occasion: "normal" }) };
    if (mark.action) for (const id of chosen) this.normal.set(id, mark);
    await this.recaption();
  }
}
