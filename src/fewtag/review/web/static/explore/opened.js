// One cluster, a screenful at a time: leave out its strays, split it, or name it.

import { post } from "../api.js";
import { button, count, deepest, emptyState, fileName, fill, h, icon, iconButton, number } from "../dom.js";
import { contradict } from "../groups.js";
import { DOUBLE_PRESS_MS, bindKeys } from "../keys.js";
import { tagBox } from "../parts/complete.js";
import { toast } from "../parts/notices.js";
import { Wall, rowHeight, thumbnail } from "../parts/wall.js";
import { go, linkTo } from "../route.js";
import { save } from "../saving.js";
import { noun, on, store, tagNamed } from "../store.js";
import { markOf, undoFirst } from "../unsaved.js";
import { explored } from "./clusters.js";

const [FEWEST, MOST] = [9, 60];
const SPARE = 1.2;
const HINT = "Click the strays, then name the rest. Pictures that were not shown stay guesses.";

export const HOME = linkTo({ view: "explore" });
const back = () => go(HOME);

export class OpenedCluster {
  wall = new Wall("The cluster’s pictures");
  /** The ids whose pictures have been on the screen. Only these can be saved. */
  shown = new Set();
  /** By id, people's answers, each [name, value]. */
  answers = new Map();
  /** The ids that the person has taken in, although an answer speaks against the name. */
  overruled = new Set();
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
    this.box = tagBox({ label: "Name this cluster", keep: true, onpick: (names) => this.name(names), onchange: () => this.draw() });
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
      ...this.wall.rangeKeys((range, _left, first) => this.leaveOut(range, this.isOut(first.card.id))),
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
    on("clusters", () => explored.clusters.includes(cluster) || go(HOME, { replace: true }), signal);
    // If it fails, the captions stay until the next change.
    const follow = () => this.fetchAnswers([...this.answers.keys()]).then(() => this.draw(), () => {});
    for (const news of ["saved", "tags"]) on(news, follow, signal);
    const { clientWidth, clientHeight } = this.wall.element;
    const side = Math.min(0.85 * rowHeight(), clientWidth / 3.5);
    this.size = Math.min(Math.max(Math.round((SPARE * clientWidth * clientHeight) / (side * side * store.status.aspect)), FEWEST), MOST);
    this.propose();
    this.load();
  }

  get yeses() {
    return [...this.shown].filter((id) => !this.isOut(id));
  }

  /** Whether someone has said, on this page or anywhere, that the picture does not have the name in the box. */
  isDenied(id) {
    const denies = (name) => markOf(tagNamed(name)?.id, id)?.state === "no" || this.answers.get(id)?.some((answer) => contradict([name, true], answer));
    return this.names.some(denies);
  }

  isOut(id) {
    return this.cluster.strays.has(id) || (this.isDenied(id) && !this.overruled.has(id));
  }

  propose() {
    const name = this.cluster.named ?? this.cluster.proposal;
    if (this.isProposed || !name || this.box.input.value || document.activeElement === this.box.input) return;
    this.isProposed = true;
    this.box.set(name);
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
    this.draw();
    try {
      const some = ids.slice(start, start + size);
      const [found] = await Promise.all([post("explore/cards", { ids: some }), this.fetchAnswers(some)]);
      if (!isCurrent()) return;
      const page = start + size < ids.length ? this.bestFit(found) : found;
      this.end = page.length < found.length ? ids.indexOf(page.at(-1).card.id) + 1 : Math.min(start + size, ids.length);
      this.nextButton.disabled = this.end === ids.length;
      fill(this.figures, `${number(start + 1)}–${number(this.end)} of ${count(ids.length, noun())}, the most typical first`);
      fill(this.notice);
      wall.show(page.map(({ card }) => this.tile(card)));
      this.draw();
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
    this.draw();
  }

  /** As many of them as fill the screen best. */
  bestFit(found) {
    const pages = found.map((_, at) => found.slice(0, at + 1)).slice(Math.floor(found.length / SPARE ** 2));
    const covered = pages.map((page) => this.wall.layOut(page.map(({ card }) => card)).covered);
    return pages[covered.lastIndexOf(Math.max(...covered))] ?? found;
  }

  tile(card) {
    const [{ image, settled }, caption, badge] = [thumbnail(card), h("span.caption"), h("span.badge")];
    const attributes = { role: "checkbox", title: card.path, "aria-label": fileName(card), onclick: () => this.flip(tile) };
    const control = h("div.face", attributes, image, caption, badge);
    const enlarge = h("span.tool.enlarge", { title: "Enlarge (V)", "aria-hidden": "true", onclick: () => this.enlarge(tile) }, icon("enlarge"));
    const tile = { card, control, caption, badge, settled, element: h("div.tile.member", {}, control, enlarge) };
    return tile;
  }

  async fetchAnswers(ids) {
    const [yeses, noes] = await Promise.all(["yeses", "noes"].map((route) => post(route, { ids })));
    ids.forEach((id, at) => this.answers.set(id, [...yeses[at].map((name) => [name, true]), ...noes[at].map((name) => [name, false])]));
  }

  enlarge(tile) {
    const { wall } = this;
    this.onenlarge(wall.tiles.map(({ card }) => card), wall.tiles.indexOf(tile), { onclose: (card) => wall.focusCard(card) });
  }

  flip(tile) {
    this.leaveOut([tile], !this.isOut(tile.card.id));
  }

  leaveOut(tiles, isOut) {
    for (const { card: { id } } of tiles) {
      this.cluster.strays[isOut ? "add" : "delete"](id);
      this.overruled[!isOut && this.isDenied(id) ? "add" : "delete"](id);
    }
    this.draw();
  }

  takeBackStrays() {
    const out = this.wall.tiles.filter(({ card }) => this.cluster.strays.has(card.id));
    for (const { card } of out) this.cluster.strays.delete(card.id);
    this.draw();
    return out.length > 0 && { message: "The strays on this page are back in.", restore: () => this.leaveOut(out, true) };
  }

  draw() {
    this.names = this.box.typed();
    for (const { card: { id }, control, caption, badge, element } of this.wall.tiles) {
      control.ariaChecked = !this.isOut(id);
      element.dataset.state = this.isOut(id) ? "unsure" : "";
      fill(caption, deepest(this.answers.get(id).flatMap(([name, value]) => (value ? name : []))) || null);
      fill(badge, icon("no"), this.isDenied(id) ? "Answered no" : "Left out");
    }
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
