// One image, large, with its tags. Each click here is an answer, and is saved at once.

import { Failure, get, post } from "../api.js";
import { button, deepest, fileName, fill, h, icon, iconButton, lastPart, moment, number, percent, styled, tagName } from "../dom.js";
import { bindKeys, keepFocusOnClicks, pastClick, pastDoublePress } from "../keys.js";
import { tagBox } from "../parts/complete.js";
import { openDialog } from "../parts/dialog.js";
import { showHelp } from "../parts/menus.js";
import { announceGuesses, guessesJustChanged, speak } from "../parts/notices.js";
import { Stage, preload } from "../parts/stage.js";
import { thumbnail } from "../parts/wall.js";
import { closeOnBack, go, linkTo } from "../route.js";
import { redo, save, undo } from "../saving.js";
import { on, store } from "../store.js";

const FEWEST_ROWS = 8;
const KEYED_ROWS = 9;
const SIMILAR_SHOWN = 6;

/** Show `cards[index]`. A `pinned` tag is listed first, however unlikely. `onclose` gets the last card shown. */
export function openViewer(cards, index, { pinned, onclose }) {
  return new Viewer(cards, pinned, onclose).open(index);
}

class Viewer {
  stage = new Stage(store.status.has_patches ? (area) => this.point(area) : null);
  legend = h("p.legend");
  heading = h("div.title");
  rows = h("ul.verdicts", { "aria-label": "Tags" });
  alike = h("section.alike");
  /** The names that are listed. They keep their places while one image is shown. */
  listed = [];
  /** The tag whose evidence is marked, and at which a click on the picture points. */
  active = null;
  turn = 0;

  constructor(cards, pinned, onclose) {
    const { dialog, content, signal } = openDialog("viewer", "One image");
    Object.assign(this, { cards, pinned, content });
    keepFocusOnClicks(content);
    closeOnBack(dialog, signal);
    signal.addEventListener("abort", () => onclose(cards[this.index]));
    const box = (this.box = tagBox({ label: "Add a tag", onpick: (names) => this.add(names) }));
    const similar = () => go(linkTo({ view: "images", ...(this.patchSearch ?? { by: "example", query: this.card.id }) }));
    this.confirmButton = button("Confirm the guesses", () => this.confirm(), { kind: "primary", key: "Enter" });
    this.wholeButton = button("Whole photo", () => this.toggleWhole(), { key: "W" });
    this.arrows = [
      iconButton("left", "Previous image", () => this.step(-1)),
      iconButton("right", "Next image", () => this.step(1)),
    ];
    fill(content,
      h("div.theatre", {}, this.stage.element, this.legend, h("div.arrows", {}, this.arrows)),
      h("div.panel", {},
        h("header", {}, this.heading, iconButton("no", "Close", () => dialog.close())),
        box.element,
        h("div.scroll", {}, this.rows, this.alike),
        h("footer", {}, button("Find similar", similar, { key: "F" }), this.wholeButton, this.confirmButton),
      ),
    );
    const keys = {
      ...this.stage.keys,
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      ArrowUp: () => this.stepTag(-1),
      ArrowDown: () => this.stepTag(1),
      Enter: () => this.confirm(),
      p: () => this.pointAtEvidence(),
      t: () => box.input.focus(),
      v: () => dialog.close(),
      w: () => this.toggleWhole(),
      f: similar,
      "?": showHelp,
      z: undo,
      "Ctrl+z": undo,
      "Shift+z": redo,
    };
    for (let row = 0; row < KEYED_ROWS; row++) {
      keys[row + 1] = () => this.toggle(this.listed[row], true);
      keys[`Shift+${row + 1}`] = () => this.toggle(this.listed[row], false);
    }
    bindKeys(keys, signal, dialog);
    on("tags", () => this.load(), signal);
    on("reversed", () => ((this.pointed = null), this.drawAlike()), signal);
  }

  open(index) {
    this.index = index;
    this.arrows[0].disabled = index === 0;
    this.arrows[1].disabled = index === this.cards.length - 1;
    preload(this.cards[index + 1]);
    return this.show(this.cards[index]);
  }

  step(by) {
    if (this.cards[this.index + by]) return this.open(this.index + by);
  }

  async show(card) {
    Object.assign(this, { card, listed: [], detail: null, drawn: null, seen: false, pointed: null, saving: new Map() });
    const shown = this.stage.show(card);
    this.wholeButton.hidden = !card.box;
    this.confirmButton.disabled = true;
    // Nothing of the last image may stand beside this one, even if its own answers never come.
    fill(this.heading, h("h2", { dir: "auto" }, fileName(card)));
    for (const part of [this.rows, this.alike, this.legend]) fill(part);
    this.content.focus();
    const [seen] = await Promise.all([shown, this.load(), pastDoublePress(this.confirmedAt)]);
    if (this.card !== card) return;
    this.seen = seen;
    speak(fileName(card));
    if (this.detail) this.draw();
  }

  async load() {
    const turn = ++this.turn;
    const { card } = this;
    const detail = await get(`images/${card.id}`, { tag: this.active ?? this.pinned ?? "" }).catch((failure) => {
      if (!(failure instanceof Failure)) throw failure;
      if (card !== this.card || this.detail) return;
      fill(this.rows, h("li.hint", {}, `Its tags could not be loaded. ${failure.message}`, button("Try again", () => this.show(card))));
    });
    await pastClick();
    if (!detail || card !== this.card || (turn < this.loaded && this.detail)) return;
    this.loaded = turn;
    const own = detail.tags.find((tag) => tag.name === this.pinned);
    for (const tag of detail.tags) if (tag.probability == null) tag.guess = null;
    // What the person has set on the tile is what Enter confirms.
    if (own && card.byPerson) Object.assign(own, { guess: { yes: true, no: false }[card.state], marked: true });
    const before = new Map(this.detail?.tags.map((tag) => [tag.name, tag]));
    const differs = (tag, old) => old && old.answer == null && this.answerTo(tag) == null && !old.guess !== !tag.guess;
    announceGuesses(detail.tags.filter((tag) => differs(tag, before.get(tag.name))).length);
    const isFirst = !this.detail;
    this.detail = detail;
    const wanted = detail.tags.filter((tag, rank) => (!before.size && rank < FEWEST_ROWS) || tag.answer || tag.guess);
    const names = [this.pinned, ...this.listed, ...wanted.map((tag) => tag.name), this.chosen];
    this.listed = [...new Set(names)].filter((name) => this.tagNamed(name));
    // A parent is at least as likely as its children, but they are what a picture shows.
    const leaf = this.listed.find((name) => !this.listed.some((other) => other.startsWith(`${name}|`)));
    this.active = [this.chosen, this.pinned, leaf].find((name) => this.listed.includes(name));
    this.draw();
    if (!isFirst) return;
    this.drawAlike();
    this.stage.setFrames(detail.frames);
    // A clip that a search has found stays at the moment that matched.
    if (card.when == null) this.stage.seek(this.tagNamed(this.active)?.when);
  }

  /** The tag that a click says yes to. One that is first in the list only by chance is none. */
  get target() {
    const { name, answer, guess } = this.tagNamed(this.active) ?? {};
    return (answer ?? guess) || [this.pinned, this.chosen].includes(name) ? name : undefined;
  }

  tagNamed(name) {
    return this.detail?.tags.find((tag) => tag.name === name);
  }

  /** With the answers that are still on their way to the disk. */
  answerTo(tag) {
    return this.saving.has(tag.name) ? this.saving.get(tag.name).value : tag.answer;
  }

  get toConfirm() {
    const tags = this.seen ? this.listed.map((name) => this.tagNamed(name)) : [];
    return tags.filter((tag) => tag.guess != null && this.answerTo(tag) == null);
  }

  draw() {
    this.confirmButton.disabled = !this.toConfirm.length;
    this.drawEvidence();
    // A button that is replaced while it is pressed loses the click.
    const wanted = JSON.stringify(this.listed.map((name) => this.tagNamed(name)));
    if (wanted === this.drawn) return;
    this.drawn = wanted;
    const { card, detail: { taken_at, size } } = this;
    const clock = { dateStyle: "medium", timeStyle: "short", timeZone: "UTC" };
    const facts = [
      card.box ? `Region of ${card.width} × ${card.height}` : size.map(number).join(" × "),
      taken_at != null && new Date(1000 * taken_at).toLocaleString(undefined, clock),
      card.path !== fileName(card) && card.path,
    ];
    fill(this.heading, h("h2", { dir: "auto" }, fileName(card)), h("small", {}, facts.filter(Boolean).join(" · ")));
    const focused = [...this.rows.querySelectorAll("button")].indexOf(document.activeElement);
    fill(this.rows,
      this.listed.map((name, row) => this.row(this.tagNamed(name), row)),
      !this.listed.length && h("li.hint", {}, "There are no tags yet. Type one above."),
    );
    this.rows.querySelectorAll("button")[focused]?.focus();
    this.drawEvidence();
  }

  /** Mark where the model sees a tag most, and where a person has pointed at it. */
  drawEvidence(name = this.active) {
    if (!store.status.has_patches || !this.detail) return;
    const { where, when, pointer, guess, answer } = this.tagNamed(name) ?? {};
    const pointed = this.pointed && (this.pointed.tag ?? name) === name ? this.pointed.pointer : pointer;
    this.stage.mark({ [(answer ?? guess) ? "evidence" : "faint"]: where, pointer: pointed }, when);
    [...this.rows.children].forEach((row, at) => (row.ariaCurrent = this.listed[at] === this.active ? "true" : null));
    fill(this.legend,
      where && h("span.sign", {}, (answer ?? guess) ? "Evidence for " : "Closest to ", h("b", {}, lastPart(name)), when != null && ` at ${moment(when)}`),
      h("span", {}, this.target ? ["Click or drag to point at ", h("b", {}, lastPart(this.target))] : "Click or drag to point at a thing, then name it"),
    );
  }

  /** A tag that the person has chosen stays the active one, from image to image. */
  choose(name) {
    this.active = this.chosen = name;
    this.stage.seek(this.tagNamed(name)?.when);
    this.drawEvidence();
  }

  stepTag(by) {
    const name = this.listed[this.listed.indexOf(this.active) + by];
    if (name) this.choose(name), this.rows.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  }

  get patchSearch() {
    const { area, tag, pointer } = this.pointed ?? {};
    return area && { by: "patch", query: [this.card.id, area, ...pointer.slice(4)].join(":"), ...(tag && { sought: tag }) };
  }

  /** "This is the thing": a yes to the active tag, and a search for the like. With no tag, it waits for a name. */
  async point(area, tag = this.target, typed = [], pointer = null) {
    if (!this.detail) return;
    pointer ??= this.detail.frames.length ? [...area, this.stage.time] : area;
    const pointed = (this.pointed = { area, pointer, tag });
    this.drawEvidence();
    if (tag) await this.answer({ [tag]: true }, { typed, pointers: { [this.card.id]: { [tag]: pointer } } });
    else this.box.input.focus();
    if (pointed !== this.pointed) return;
    const { found } = await post("rank", { ...this.patchSearch, n: SIMILAR_SHOWN, skip: [this.card.id] });
    if (pointed !== this.pointed) return;
    this.drawCards("Something like it", found, button("Show all", () => go(linkTo({ view: "images", ...this.patchSearch })), { kind: "quiet", key: "F" }));
  }

  pointAtEvidence() {
    const { where, when } = this.tagNamed(this.active) ?? {};
    if (where) this.stage.seek(when), this.point(where, this.active);
  }

  async add(names) {
    const [first, ...others] = names;
    const area = !this.pointed?.tag && this.pointed?.area;
    this.chosen = first;
    if (area) await this.point(area, first, names, this.pointed.pointer);
    const rest = area ? others : names;
    if (rest.length) await this.answer(Object.fromEntries(rest.map((name) => [name, true])), { typed: rest });
  }

  row({ name, probability, guess, answer, marked }, row) {
    const choice = (value, word) => {
      const state = { "aria-pressed": `${answer === value}`, "data-guessed": answer == null && guess === value };
      // The second click of a double click would take the answer away again.
      const onclick = (event) => event.detail > 1 || this.toggle(name, value);
      return h(`button.choice.${word}`, { ...state, "aria-label": `${name}: ${word}`, title: word, onclick }, icon(word));
    };
    const [how, value] = answer != null ? ["answered", answer] : [marked ? "marked" : "guessed", guess];
    const source = value != null ? `${how} ${value ? "yes" : "no"}` : marked ? "not sure" : "no guess";
    const hover = { onmouseenter: () => this.drawEvidence(name), onmouseleave: () => this.drawEvidence() };
    return h("li", { "data-given": answer ?? guess, ...hover },
      h("kbd", { "aria-hidden": "true" }, row < KEYED_ROWS && `${row + 1}`),
      h("div.verdict", { title: name, onclick: () => this.choose(name) },
        tagName(name),
        h("small", {}, probability != null && `${percent(probability)} · `, source),
        styled(h("span.meter"), { "--share": probability ?? 0 }),
      ),
      choice(true, "yes"),
      choice(false, "no"),
    );
  }

  drawAlike() {
    this.drawCards("Labelled images most like it", this.detail?.alike ?? []);
    this.drawEvidence();
  }

  drawCards(title, found, more) {
    fill(this.alike, found.length > 0 && [
      h("header", {}, h("h3", {}, title), more),
      h("div", {}, found.map(({ card, yes }) =>
        h("button", { title: [card.path, ...yes].join(", "), onclick: () => this.show(card) },
          thumbnail(card, { zoom: true }).image, h("small", {}, deepest(yes))),
      )),
    ]);
  }

  toggleWhole() {
    if (this.detail) this.stage.toggleWhole(this.detail.size);
  }

  /** Giving the same answer again takes it away. */
  toggle(name, value) {
    const tag = this.tagNamed(name);
    if (tag) return this.answer({ [name]: this.answerTo(tag) === value ? null : value });
  }

  async answer(tags, options) {
    const { saving } = this;
    const entries = Object.entries(tags).map(([name, value]) => [name, { value }]);
    for (const entry of entries) saving.set(...entry);
    try {
      // A pointer goes with its yes.
      if (Object.hasOwn(tags, this.pointed?.tag) && !tags[this.pointed.tag]) this.pointed = null;
      await save({ [this.card.id]: tags }, options);
      await this.load();
    } finally {
      for (const [name, entry] of entries) if (saving.get(name) === entry) saving.delete(name);
    }
  }

  async confirm() {
    if (!this.seen || guessesJustChanged()) return;
    const { card, toConfirm } = this;
    const typed = this.box.take();
    const tags = [...toConfirm.map((tag) => [tag.name, tag.guess]), ...typed.map((name) => [name, true])];
    this.confirmedAt = performance.now();
    if (tags.length) await this.answer(Object.fromEntries(tags), { typed });
    if (card === this.card) await this.step(1);
  }
}
