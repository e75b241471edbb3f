// One image, large, with its tags. Each click here is an answer, and is saved at once.

import { get } from "../api.js";
import { button, fileName, fill, h, icon, iconButton, number, percent, styled } from "../dom.js";
import { bindKeys, keepFocusOnClicks } from "../keys.js";
import { tagBox } from "../parts/complete.js";
import { openDialog } from "../parts/dialog.js";
import { showHelp } from "../parts/menus.js";
import { announceGuesses, guessesJustChanged, speak } from "../parts/notices.js";
import { Stage, preload } from "../parts/stage.js";
import { thumbnail } from "../parts/wall.js";
import { go, linkTo } from "../route.js";
import { redo, save, undo } from "../saving.js";
import { on } from "../store.js";

const FEWEST_ROWS = 8;
const KEYED_ROWS = 9;

/** Show `cards[index]`. A `pinned` tag is listed first, however unlikely. `onclose` gets the last card shown. */
export function openViewer(cards, index, { pinned, onclose }) {
  return new Viewer(cards, pinned, onclose).open(index);
}

class Viewer {
  stage = new Stage();
  heading = h("div.title");
  rows = h("ul.verdicts", { "aria-label": "Tags" });
  alike = h("section.alike");
  /** The names that are listed. They keep their places while one image is shown. */
  listed = [];
  turn = 0;

  constructor(cards, pinned, onclose) {
    const { dialog, content, signal } = openDialog("viewer", "One image");
    Object.assign(this, { cards, pinned, content });
    keepFocusOnClicks(content);
    signal.addEventListener("abort", () => onclose(cards[this.index]));
    const box = tagBox({ label: "Add a tag", onpick: (name) => this.answer({ [name]: true }) });
    const similar = () => go(linkTo({ view: "images", by: "example", query: this.card.id }));
    this.confirmButton = button("Confirm the guesses", () => this.confirm(), { kind: "primary", key: "Enter" });
    this.wholeButton = button("Whole photo", () => this.toggleWhole(), { key: "W" });
    this.arrows = [
      iconButton("left", "Previous image", () => this.step(-1)),
      iconButton("right", "Next image", () => this.step(1)),
    ];
    fill(content,
      h("div.theatre", {}, this.stage.element, h("div.arrows", {}, this.arrows)),
      h("div.panel", {},
        h("header", {}, this.heading, iconButton("no", "Close", () => dialog.close())),
        box.element,
        h("div.scroll", {}, this.rows, this.alike),
        h("footer", {}, button("Find similar", similar, { key: "F" }), this.wholeButton, this.confirmButton),
      ),
    );
    const keys = {
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      Enter: () => this.confirm(),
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
    on("reversed", () => this.load(), signal);
    on("tags", () => this.load(), signal);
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
    Object.assign(this, { card, listed: [], detail: null, drawn: null, seen: false, saving: new Map() });
    const shown = this.stage.show(card);
    this.wholeButton.hidden = !card.box;
    this.confirmButton.disabled = true;
    this.content.focus();
    await this.load();
    if (this.card !== card) return;
    this.drawAlike();
    speak(fileName(card));
    const seen = await shown;
    if (this.card !== card || !this.detail) return;
    this.seen = seen;
    this.draw();
  }

  async load() {
    const turn = ++this.turn;
    const { card } = this;
    const detail = await get(`images/${card.id}`);
    if (card !== this.card || (turn < this.loaded && this.detail)) return;
    this.loaded = turn;
    const own = detail.tags.find((tag) => tag.name === this.pinned);
    for (const tag of detail.tags) if (tag.probability == null) tag.guess = null;
    // What the person has set on the tile is what Enter confirms.
    if (own && card.byPerson) Object.assign(own, { guess: { yes: true, no: false }[card.state], marked: true });
    const before = new Map(this.detail?.tags.map((tag) => [tag.name, tag]));
    const differs = (tag, old) => old && old.answer == null && this.answerTo(tag) == null && !old.guess !== !tag.guess;
    announceGuesses(detail.tags.filter((tag) => differs(tag, before.get(tag.name))).length);
    this.detail = detail;
    const wanted = detail.tags.filter((tag, rank) => (!before.size && rank < FEWEST_ROWS) || tag.answer || tag.guess);
    const names = [this.pinned, ...this.listed, ...wanted.map((tag) => tag.name)];
    this.listed = [...new Set(names)].filter((name) => this.tagNamed(name));
    this.draw();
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
    // A button that is replaced while it is pressed loses the click.
    const wanted = JSON.stringify(this.listed.map((name) => this.tagNamed(name)));
    if (wanted === this.drawn) return;
    this.drawn = wanted;
    const { card, taken_at, size } = this.detail;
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
  }

  row({ name, probability, guess, answer, marked }, row) {
    const choice = (value, word) => {
      const state = { "aria-pressed": `${answer === value}`, "data-guessed": answer == null && guess === value };
      const onclick = () => this.toggle(name, value);
      return h(`button.choice.${word}`, { ...state, "aria-label": `${name}: ${word}`, title: word, onclick }, icon(word));
    };
    const [how, value] = answer != null ? ["answered", answer] : [marked ? "marked" : "guessed", guess];
    const source = value != null ? `${how} ${value ? "yes" : "no"}` : marked ? "not sure" : "no guess";
    return h("li", { "data-given": answer ?? guess },
      h("kbd", { "aria-hidden": "true" }, row < KEYED_ROWS && `${row + 1}`),
      h("div.verdict", {},
        h("bdi.name", { title: name }, name),
        h("small", {}, probability != null && `${percent(probability)} · `, source),
        styled(h("span.meter"), { "--share": probability ?? 0 }),
      ),
      choice(true, "yes"),
      choice(false, "no"),
    );
  }

  drawAlike() {
    const { alike } = this.detail;
    fill(this.alike, alike.length > 0 && [
      h("h3", {}, "Labelled images most like it"),
      h("div", {}, alike.map(({ card, yes }) =>
        h("button", { title: `${card.path}: ${yes.join(", ")}`, onclick: () => this.show(card) },
          thumbnail(card).image, h("small", {}, yes.join(", "))),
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

  async answer(tags) {
    const { saving } = this;
    const entries = Object.entries(tags).map(([name, value]) => [name, { value }]);
    for (const entry of entries) saving.set(...entry);
    try {
      await save({ [this.card.id]: tags });
      await this.load();
    } finally {
      for (const [name, entry] of entries) if (saving.get(name) === entry) saving.delete(name);
    }
  }

  async confirm() {
    if (!this.seen || guessesJustChanged()) return;
    const { card, toConfirm } = this;
    if (toConfirm.length) await this.answer(Object.fromEntries(toConfirm.map((tag) => [tag.name, tag.guess])));
    if (card === this.card) await this.step(1);
  }
}
