// One image, large, with its tags. Each click here is an answer, and is saved at once.

import { Failure, get, post } from "../api.js";
import { button, deepest, fileName, fill, h, icon, iconButton, lastPart, moment, number, percent, singleClick, styled, tagName } from "../dom.js";
import { contradict } from "../groups.js";
import { bindKeys, keepFocusOnClicks, pastClick, pastDoublePress } from "../keys.js";
import { tagBox } from "../parts/complete.js";
import { openDialog } from "../parts/dialog.js";
import { showHelp } from "../parts/menus.js";
import { announceGuesses, guessesJustChanged, speak, toast } from "../parts/notices.js";
import { Stage, preload } from "../parts/stage.js";
import { thumbnail } from "../parts/wall.js";
import { closeOnBack, go, linkTo } from "../route.js";
import { redo, save, undo } from "../saving.js";
import { nameOf, on, referenceTo, store } from "../store.js";
import { VALUES, isFlip, markOf } from "../unsaved.js";

const FEWEST_ROWS = 8;
const KEYED_ROWS = 9;
const SIMILAR_SHOWN = 6;

/** Show `cards[index]`. A `pinned` tag is listed first, however unlikely. `onclose` gets the last card shown.
 * With `search`, the cards are its results, and keep their marks. Its `words` are offered as a name for a pointer. */
export function openViewer(cards, index, options) {
  return new Viewer(cards, options).open(index);
}

class Viewer {
  stage = new Stage(store.status.has_patches ? (area) => this.point(area) : null);
  sign = h("span.sign");
  invitation = h("span");
  otherButton = button("", () => this.pointElsewhere(), { kind: "quiet" });
  legend = h("p.legend", { hidden: !store.status.has_patches }, this.sign, h("span.pointing", {}, this.invitation, this.otherButton));
  heading = h("div.title");
  rows = h("ul.verdicts", { "aria-label": "Tags" });
  alike = h("section.alike");
  /** The names that are listed. They keep their places while one image is shown. */
  listed = [];
  /** The tag whose evidence is marked, and the one that is marked now: another, while the mouse is on its row. */
  active = null;
  marked = null;
  /** The tag that the person has picked here: {name, lasts}. It `lasts` from image to image. Its name is null for "ask me". */
  chosen = null;
  /** Where the person has just pointed: {area, pointer, tag}. Without a tag, it waits for a name. */
  pointed = null;
  turn = 0;

  constructor(cards, { pinned, search, onclose }) {
    const { dialog, content, signal } = openDialog("viewer", "One image");
    Object.assign(this, { cards, search, content, pin: pinned && referenceTo(pinned) });
    keepFocusOnClicks(content);
    closeOnBack(dialog, signal);
    signal.addEventListener("abort", () => onclose?.(cards[this.index]));
    const box = (this.box = tagBox({ label: "Add a tag", onpick: (names) => this.add(names), onchange: () => this.drawConfirmButton() }));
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
      z: () => this.undo(),
      "Ctrl+z": () => this.undo(),
      "Shift+z": redo,
    };
    for (let row = 0; row < KEYED_ROWS; row++) {
      keys[row + 1] = () => this.toggle(this.listed[row], true);
      keys[`Shift+${row + 1}`] = () => this.toggle(this.listed[row], false);
    }
    bindKeys(keys, signal, dialog);
    on("tags", () => this.load(), signal);
    on("saved", ({ answers }) => this.follow(answers), signal);
    on("reversed", () => (this.isUnnamed || (this.pointed = null), this.drawAlike()), signal);
  }

  get pinned() {
    return this.pin && nameOf(this.pin);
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
    Object.assign(this, { card, listed: [], detail: null, drawn: null, seen: false, pointed: null, active: null });
    // What was typed or pointed at is about the image that was shown then.
    this.box.set("");
    this.isMatchShown = Boolean(this.search && card.where);
    if (!this.chosen?.lasts) this.chosen = null;
    const shown = this.stage.show(card);
    this.wholeButton.hidden = !card.box;
    this.confirmButton.disabled = true;
    // Nothing of the last image may stand beside this one, even if its own answers never come.
    fill(this.heading, h("h2", { dir: "auto" }, fileName(card)));
    for (const part of [this.rows, this.alike]) fill(part);
    this.sign.hidden = this.otherButton.hidden = true;
    fill(this.invitation);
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
    const detail = await get(`images/${card.id}`, { tag: this.active ?? this.chosen?.name ?? this.pinned ?? "" }).catch((failure) => {
      if (!(failure instanceof Failure)) throw failure;
      if (card !== this.card || this.detail) return;
      fill(this.rows, h("li.hint", {}, `Its tags could not be loaded. ${failure.message}`, button("Try again", () => this.show(card))));
    });
    await pastClick();
    if (!detail || card !== this.card || (turn < this.loaded && this.detail)) return;
    this.loaded = turn;
    for (const tag of detail.tags) if (tag.probability == null) tag.guess = null;
    const before = new Map(this.detail?.tags.map((tag) => [tag.name, tag]));
    const differs = (tag, old) => old && old.answer == null && tag.answer == null && !this.markOf(tag) && !old.guess !== !tag.guess;
    announceGuesses(detail.tags.filter((tag) => differs(tag, before.get(tag.name))).length);
    const isFirst = !this.detail;
    this.detail = detail;
    const wanted = detail.tags.filter((tag, rank) => (!before.size && rank < FEWEST_ROWS) || tag.answer || tag.guess || isFlip(this.markOf(tag)));
    const names = [this.pinned, ...this.listed, ...wanted.map((tag) => tag.name), this.chosen?.name];
    this.listed = [...new Set(names)].filter((name) => this.tagNamed(name));
    // A parent is at least as likely as its children, but they are what a picture shows.
    const leaf = this.listed.find((name) => !this.listed.some((other) => other.startsWith(`${name}|`)));
    this.active = [this.chosen?.name, this.pinned, !this.isMatchShown && leaf].find((name) => this.listed.includes(name));
    this.draw();
    if (!isFirst) return;
    // The class that was picked in Likely mistakes is confirmed with its flip, here too.
    const { instead } = detail.tags.map((tag) => this.unsavedMark(tag)).find((mark) => mark?.instead) ?? {};
    if (instead && !this.box.input.value) this.box.set(nameOf(instead));
    this.drawAlike();
    this.stage.setFrames(detail.frames);
    // A clip that a search has found stays at the moment that matched.
    if (card.when == null) this.stage.seek(this.tagNamed(this.active)?.when);
  }

  /** Show what has been saved at once. A reply that is under way is older. */
  follow(answers) {
    const given = new Map(answers.filter(([, image]) => image === this.card.id).map(([tag, , value]) => [tag, value]));
    for (const tag of this.detail?.tags ?? []) if (given.has(tag.id)) tag.answer = given.get(tag.id);
    this.loaded = ++this.turn;
  }

  tagNamed(name) {
    return this.detail?.tags.find((tag) => tag.name === name);
  }

  markOf(tag) {
    return markOf(tag.id, this.card.id);
  }

  /** With the answers that are still on their way to the disk. */
  answerTo(tag) {
    const mark = this.markOf(tag);
    return mark?.sending ? VALUES[mark.state] : tag.answer;
  }

  /** The mark from a tag's grid, if it says something that is not saved. */
  unsavedMark(tag) {
    const mark = this.markOf(tag);
    return mark && !mark.sending && (tag.answer == null || VALUES[mark.state] !== tag.answer) ? mark : null;
  }

  /** What the person says of a tag, saved or not. */
  wordOn(tag) {
    return this.unsavedMark(tag) ? VALUES[this.unsavedMark(tag).state] : this.answerTo(tag);
  }

  /** The tag that the person is working on. A guess of the model's never is one. */
  get intended() {
    return this.tagNamed(this.chosen ? this.chosen.name : this.pinned);
  }

  /** The tag that pointing says yes to. With none, it asks for a name, and so never overturns a no by itself. */
  get target() {
    return this.intended && this.wordOn(this.intended) !== false ? this.intended.name : undefined;
  }

  get isUnnamed() {
    return Boolean(this.pointed && !this.pointed.tag);
  }

  /** What Enter saves, as [name, value]: the typed names, then the marks and the guesses that do not contradict what comes before. */
  get toConfirm() {
    if (!this.seen || !this.detail) return [];
    const tags = this.listed.map((name) => this.tagNamed(name));
    const answers = this.box.typed().map((name) => [name, true]);
    const underWay = tags.filter((tag) => this.markOf(tag)?.sending).map((tag) => [tag.name, this.answerTo(tag)]);
    const marked = tags.filter((tag) => this.unsavedMark(tag)).map((tag) => [tag.name, this.wordOn(tag)]);
    const guessed = tags.filter((tag) => !this.markOf(tag) && tag.answer == null).map((tag) => [tag.name, tag.guess]);
    for (const one of [...marked, ...guessed].filter(([, value]) => value != null)) {
      if (![...underWay, ...answers].some((other) => other[0] === one[0] || contradict(one, other))) answers.push(one);
    }
    return answers;
  }

  drawConfirmButton() {
    this.confirmButton.disabled = !this.toConfirm.length;
  }

  draw() {
    this.drawConfirmButton();
    this.drawEvidence();
    // A button that is replaced while it is pressed loses the click.
    const wanted = JSON.stringify(this.listed.map((name) => [this.tagNamed(name), this.unsavedMark(this.tagNamed(name))]));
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

  /** Mark where the model sees a tag most, or what the search has found, and where a person has pointed. */
  drawEvidence(name = this.active) {
    if (!store.status.has_patches || !this.detail) return;
    this.marked = name;
    const isMatch = this.isMatchShown && name === this.active;
    const { pointer, guess, answer } = this.tagNamed(name) ?? {};
    const { where, when } = isMatch ? this.card : (this.tagNamed(name) ?? {});
    const isStrong = isMatch || (answer ?? guess);
    const pointed = this.pointed && (this.pointed.tag ?? name) === name ? this.pointed.pointer : pointer;
    this.stage.mark({ [isStrong ? "evidence" : "faint"]: where, pointer: pointed }, when);
    [...this.rows.children].forEach((row, at) => (row.ariaCurrent = this.listed[at] === this.active ? "true" : null));
    const meaning = isMatch ? "What the search found" : [isStrong ? "Evidence for " : "Closest to ", h("b", {}, lastPart(name ?? ""))];
    fill(this.sign, where && [meaning, when != null && ` at ${moment(this.card, when)}`]).hidden = !where || this.stage.whole;
    const [words, label] = this.pointing;
    fill(this.invitation, words);
    fill(this.otherButton.firstChild, label);
    this.otherButton.hidden = !label;
  }

  /** What a click on the picture would do, and the label of the button that changes it. */
  get pointing() {
    const bold = (name) => h("b", {}, lastPart(name));
    if (this.stage.whole) return ["Go back to the region to point at a thing in it"];
    if (this.isUnnamed) return ["Type what you have pointed at, or say yes to a tag", "Cancel"];
    if (this.pointed) return [["You have pointed at ", bold(this.pointed.tag)], "Another tag…"];
    if (this.target) return [["Click or drag to point at ", bold(this.target)], "Another tag…"];
    if (this.chosen?.name && this.intended) return [["You said no. To point at ", bold(this.chosen.name), " all the same, click it and say yes"]];
    return ["Click or drag to point at a thing, then name it"];
  }

  /** Let the person name the tag of the pointer that was just saved, or of the next. One without a name is dropped. */
  async pointElsewhere() {
    const { pointed, card } = this;
    if (this.isUnnamed) return this.dropPointer();
    this.chosen = { name: null };
    this.drawEvidence();
    const action = await pointed?.saved;
    if (action && (await undo(action)) && card === this.card) await this.point(pointed.area, null, pointed.pointer);
  }

  dropPointer() {
    this.pointed = null;
    this.box.set("");
    this.content.focus();
    this.drawAlike();
  }

  undo() {
    return this.isUnnamed ? this.dropPointer() : undo();
  }

  choose(name) {
    Object.assign(this, { active: name, chosen: { name, lasts: true }, isMatchShown: false });
    if (this.pointed?.tag && this.pointed.tag !== name) this.pointed = null;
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

  /** "This is the thing": a yes to the target, and a search for the like. With no target, it waits for a name. */
  async point(area, tag = this.target, pointer = null) {
    if (!this.detail) return;
    pointer ??= this.detail.frames.length ? [...area, this.stage.time] : area;
    const pointed = (this.pointed = { area, pointer });
    if (tag) return this.answer({ [tag]: true }, { pointedAt: tag });
    if (!this.box.input.value && !this.chosen && !this.pinned) this.box.set(this.search?.words ?? "");
    this.box.input.focus();
    this.box.input.select();
    this.drawEvidence();
    await this.findAlike(pointed);
  }

  async findAlike(pointed) {
    if (pointed !== this.pointed) return;
    const { found } = await post("rank", { ...this.patchSearch, n: SIMILAR_SHOWN, skip: [this.card.id] });
    if (pointed !== this.pointed) return;
    this.drawCards("Something like it", found, button("Show all", () => go(linkTo({ view: "images", ...this.patchSearch })), { kind: "quiet", key: "F" }));
  }

  pointAtEvidence() {
    const tag = this.tagNamed(this.marked);
    const { where, when } = this.isMatchShown && this.marked === this.active ? this.card : (tag ?? {});
    if (!where || this.stage.whole) return;
    this.stage.seek(when);
    return this.point(where, tag && this.wordOn(tag) !== false ? tag.name : null);
  }

  add(names) {
    this.chosen = { name: names[0], lasts: this.isUnnamed };
    this.isMatchShown = false;
    if (!this.isUnnamed) this.pointed = null;
    return this.answer(Object.fromEntries(names.map((name) => [name, true])), { typed: names, pointedAt: names[0] });
  }

  row(tag, row) {
    const { name, probability, answer } = tag;
    const mark = this.unsavedMark(tag);
    const proposed = mark ? VALUES[mark.state] : answer == null ? tag.guess : null;
    const choice = (value, word) => {
      const state = { "aria-pressed": `${answer === value}`, "data-guessed": proposed === value };
      const onclick = singleClick(() => this.toggle(name, value));
      return h(`button.choice.${word}`, { ...state, "aria-label": `${name}: ${word}`, title: word, onclick }, icon(word));
    };
    const [how, value] = mark ? ["marked", proposed] : answer != null ? ["answered", answer] : ["guessed", proposed];
    const source = value != null ? `${how} ${value ? "yes" : "no"}` : mark ? "not sure" : "no guess";
    const hover = { onmouseenter: () => this.drawEvidence(name), onmouseleave: () => this.drawEvidence() };
    return h("li", { "data-given": value, ...hover },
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
    if (!this.detail) return;
    this.stage.toggleWhole(this.detail.size);
    this.drawEvidence();
  }

  /** Giving the same answer again takes it away, unless it names a pointer. */
  toggle(name, value) {
    const tag = this.tagNamed(name);
    if (!tag) return;
    // What is chosen last counts, also against a name that is still in the box.
    if (this.box.typed().some((typed) => contradict([typed, true], [name, value]))) this.box.set("");
    if (value && this.isUnnamed) return this.box.set(""), this.add([name]);
    return this.answer({ [name]: this.answerTo(tag) === value ? null : value });
  }

  /** Every save goes through here. A pointer that waits for a name is saved with the yes to `pointedAt`. */
  async answer(tags, { typed, pointedAt } = {}) {
    const { id } = this.card;
    const pointed = pointedAt && this.isUnnamed && Object.assign(this.pointed, { tag: pointedAt });
    // A pointer goes with its yes.
    if (Object.hasOwn(tags, this.pointed?.tag) && !tags[this.pointed.tag]) this.pointed = null;
    const saved = save({ [id]: tags }, { typed, pointers: pointed ? { [id]: { [pointedAt]: pointed.pointer } } : {} });
    if (pointed) Object.assign(this, { active: pointedAt, isMatchShown: false }), (pointed.saved = saved);
    this.drawEvidence();
    await saved.catch((failure) => {
      if (pointed === this.pointed) this.dropPointer();
      throw failure;
    });
    await this.load();
    if (pointed) this.findAlike(pointed);
  }

  async confirm() {
    if (!this.seen || guessesJustChanged()) return;
    const { card, toConfirm } = this;
    const typed = this.box.take();
    if (this.isUnnamed && !typed.length) return this.box.input.focus(), toast("First name what you have pointed at, or cancel that.");
    this.confirmedAt = performance.now();
    this.content.focus();
    if (this.isUnnamed) this.chosen = { name: typed[0], lasts: true };
    if (toConfirm.length) await this.answer(Object.fromEntries(toConfirm), { typed, pointedAt: typed[0] });
    if (card === this.card) await this.step(1);
  }
}
