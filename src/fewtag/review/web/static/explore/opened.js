// One cluster, a screenful at a time: leave out its strays, split it, or name it.

import { post } from "../api.js";
import { button, count, deepest, emptyState, fileName, fill, h, icon, iconButton, number } from "../dom.js";
import { DOUBLE_PRESS_MS, bindKeys } from "../keys.js";
import { tagBox } from "../parts/complete.js";
import { toast } from "../parts/notices.js";
import { Wall, rowHeight, thumbnail } from "../parts/wall.js";
import { go, linkTo } from "../route.js";
import { save } from "../saving.js";
import { noun, on, store } from "../store.js";
import { undoFirst } from "../unsaved.js";
import { explored } from "./clusters.js";

const [FEWEST, MOST] = [9, 60];
const SPARE = 1.2;
const HINT = "Click the strays, then name the rest. Pictures that were not shown stay guesses.";

const back = () => go(linkTo({ view: "explore" }));

export class OpenedCluster {
  wall = new Wall("The cluster’s pictures");
  /** The ids whose pictures have been on the screen. Only these can be saved. */
  shown = new Set();
  /** Where among the ids each page up to this one starts, and where this one ends. */
  starts = [0];
  end = 0;
  /** When the pictures or the proposed name last changed. */
  changedAt = Infinity;

  /** `onsplit` splits it. `onenlarge` takes what `openViewer` does. */
  constructor(root, cluster, { onsplit, onenlarge }, signal) {
    Object.assign(this, { cluster, onenlarge, signal });
    Object.assign(explored, { isTouched: true, lastKey: cluster.key });
    this.figures = h("p.figures");
    this.box = tagBox({ label: "Name this cluster", keep: true, onpick: (names) => this.name(names), onchange: () => this.drawTally() });
    this.saveButton = button("", () => this.name(this.box.take()), { kind: "primary", key: "Enter" });
    this.previousButton = button("Previous", () => this.turn(-1), { key: "J" });
    this.nextButton = button("More", () => this.turn(1), { key: "K" });
    this.notice = h("div.cover");
    this.body = h("div.body", { tabindex: -1 }, this.wall.element, this.notice);
    fill(root,
      h("header.bar.opened", {},
        iconButton("left", "Back to the clusters (Esc)", back),
        h("div.title", {}, h("h1", {}, `Cluster ${cluster.key}`), this.figures),
        h("div.actions", {}, button("Split", onsplit, { key: "S" }), this.previousButton, this.nextButton),
      ),
      this.body,
      h("footer.bar.naming", { tabindex: -1 }, h("p.hint", {}, HINT), this.box.element, this.saveButton),
    );
    const atCursor = (action) => () => this.wall.current && action(this.wall.current);
    bindKeys({
      ...this.wall.keys,
      ...this.wall.rangeKeys((range, _left, first) => this.leaveOut(range, cluster.strays.has(first.card.id))),
      Space: atCursor((tile) => this.flip(tile)),
      v: atCursor((tile) => this.enlarge(tile)),
      // The Enter that opened the cluster, pressed twice, must not save what nobody has looked at.
      Enter: () => performance.now() > this.changedAt + DOUBLE_PRESS_MS && this.name(this.box.take()),
      t: () => this.box.input.select(),
      s: onsplit,
      j: () => this.turn(-1),
      k: () => this.turn(1),
      Escape: back,
    }, signal);
    undoFirst(() => this.takeBackStrays(), signal);
    on("proposals", () => this.propose(), signal);
    on("tags", () => this.recaption(), signal);
    const { clientWidth, clientHeight } = this.wall.element;
    const side = Math.min(0.85 * rowHeight(), clientWidth / 3.5);
    this.size = Math.min(Math.max(Math.round((SPARE * clientWidth * clientHeight) / (side * side * store.status.aspect)), FEWEST), MOST);
    this.propose();
    this.load();
  }

  get yeses() {
    return [...this.shown].filter((id) => !this.cluster.strays.has(id));
  }

  propose() {
    if (this.isProposed || !this.cluster.proposal || this.box.input.value || document.activeElement === this.box.input) return;
    this.isProposed = true;
    this.box.set(this.cluster.proposal);
    this.changedAt = Math.max(this.changedAt, performance.now());
  }

  turn(step) {
    if ((step > 0 ? this.nextButton : this.previousButton).disabled) return;
    if (step > 0) this.starts.push(this.end);
    else this.starts.pop();
    return this.load();
  }

  async load() {
    const [{ size, cluster: { ids }, wall }, start] = [this, this.starts.at(-1)];
    const asked = (this.asked = {});
    const isCurrent = () => asked === this.asked && !this.signal.aborted;
    [this.changedAt, this.body.ariaBusy] = [Infinity, true];
    this.previousButton.disabled = start === 0;
    this.nextButton.disabled = true;
    this.drawTally();
    try {
      const found = await post("explore/cards", { ids: ids.slice(start, start + size) });
      if (!isCurrent()) return;
      const page = start + size < ids.length ? this.bestFit(found) : found;
      this.end = page.length < found.length ? ids.indexOf(page.at(-1).card.id) + 1 : Math.min(start + size, ids.length);
      this.nextButton.disabled = this.end === ids.length;
      fill(this.figures, `${number(start + 1)}–${number(this.end)} of ${count(ids.length, noun())}, the most typical first`);
      fill(this.notice);
      wall.show(page.map((one) => this.tile(one)));
      this.leaveOut([]);
      if (!document.activeElement.matches("input")) wall.focus();
      const loaded = await Promise.all(wall.tiles.map(({ settled }) => settled));
      if (!isCurrent()) return;
      wall.tiles.forEach(({ card }, at) => loaded[at] && this.shown.add(card.id));
    } catch (failure) {
      if (!isCurrent()) return;
      wall.show([]);
      fill(this.notice, emptyState("These pictures could not be loaded", failure.message, button("Try again", () => this.load())));
    }
    [this.changedAt, this.body.ariaBusy] = [performance.now(), false];
    this.drawTally();
  }

  /** As many of them as fill the screen best. */
  bestFit(found) {
    const pages = found.map((_, at) => found.slice(0, at + 1)).slice(Math.floor(found.length / SPARE ** 2));
    const covered = pages.map((page) => this.wall.layOut(page.map(({ card }) => card)).covered);
    return pages[covered.lastIndexOf(Math.max(...covered))] ?? found;
  }

  tile({ card, yes }) {
    const [{ image, settled }, caption] = [thumbnail(card), h("span.caption", {}, deepest(yes) || null)];
    const attributes = { role: "checkbox", title: card.path, "aria-label": fileName(card), onclick: () => this.flip(tile) };
    const control = h("div.face", attributes, image, caption, h("span.badge", {}, icon("no"), "Left out"));
    const enlarge = h("span.tool.enlarge", { title: "Enlarge (V)", "aria-hidden": "true", onclick: () => this.enlarge(tile) }, icon("enlarge"));
    const tile = { card, control, caption, settled, element: h("div.tile.member", {}, control, enlarge) };
    return tile;
  }

  async recaption() {
    const { tiles } = this.wall;
    const yeses = await post("yeses", { ids: tiles.map(({ card }) => card.id) }).catch(() => []);
    yeses.forEach((yes, at) => fill(tiles[at].caption, deepest(yes) || null));
  }

  enlarge(tile) {
    const { wall } = this;
    this.onenlarge(wall.tiles.map(({ card }) => card), wall.tiles.indexOf(tile), { onclose: (card) => wall.focusCard(card) });
  }

  flip(tile) {
    this.leaveOut([tile], !this.cluster.strays.has(tile.card.id));
  }

  leaveOut(tiles, isOut) {
    const { strays } = this.cluster;
    for (const { card } of tiles) strays[isOut ? "add" : "delete"](card.id);
    for (const { card, control, element } of this.wall.tiles) {
      control.ariaChecked = !strays.has(card.id);
      element.dataset.state = strays.has(card.id) ? "unsure" : "";
    }
    this.drawTally();
  }

  takeBackStrays() {
    const out = this.wall.tiles.filter(({ card }) => this.cluster.strays.has(card.id));
    this.leaveOut(out, false);
    return out.length > 0 && { message: "The strays on this page are back in.", restore: () => this.leaveOut(out, true) };
  }

  drawTally() {
    fill(this.saveButton.firstChild, `Save ${number(this.yeses.length)} as yes`);
    this.saveButton.disabled = this.changedAt === Infinity || !this.yeses.length;
  }

  async name(names) {
    if (!names.length) return this.box.input.focus();
    if (this.changedAt === Infinity) return toast("The pictures are still loading.");
    if (!this.yeses.length) return toast("Every picture shown is left out, so there is nothing to save.");
    this.changedAt = Infinity;
    const tags = Object.fromEntries(names.map((name) => [name, true]));
    const saved = save(Object.fromEntries(this.yeses.map((id) => [id, tags])), { occasion: "cluster", typed: names });
    back();
    await saved;
  }
}
