// A wall on which each tile says yes or no to one tag. It draws the marks in unsaved.js, and saves nothing.

import { count, fileName, fill, h, icon, lastPart, percent } from "../dom.js";
import { bindKeys } from "../keys.js";
import { nameOf, on, tagWithId } from "../store.js";
import { isFlip, markOf, setMarks, stateFor } from "../unsaved.js";
import { openSheet } from "./dialog.js";
import { isZoomed } from "./evidence.js";
import { speak } from "./notices.js";
import { Wall, thumbnail } from "./wall.js";

const WORDS = { yes: "Yes", no: "No", unsure: "Not sure", mixed: "Some" };
const CHECKED = { yes: "true", no: "false", unsure: "mixed", mixed: "mixed" };
const BESIDE = 3;

/** A burst's tile is wider, for a column of its other frames. */
export const shapeOf = ([{ width, height }, other]) => ({ width: other ? width * (1 + 1 / BESIDE) : width, height });

/** The frames that are shown beside a burst's first: all, or some from its start to its end. */
function beside([, ...others]) {
  if (others.length <= BESIDE) return others;
  return Array.from({ length: BESIDE }, (_, at) => others[Math.round((at * (others.length - 1)) / (BESIDE - 1))]);
}

export class Ballot {
  locked = false;

  /** `tag` is an id, and `show` names the view. With `answersOnly`, an image without an answer shows no guess.
   * `onset` gets the cards that the person has just set. */
  constructor(options, signal) {
    this.options = options;
    this.tag = options.tag;
    this.wall = new Wall(`Which show ${tagWithId(this.tag).name}?`);
    on("unsaved", () => this.redraw(), signal);
  }

  get frames() {
    return this.wall.tiles.flatMap((tile) => tile.frames);
  }

  get flips() {
    return this.frames.filter((card) => isFlip(markOf(this.tag, card.id)));
  }

  /** What a card shows until the person sets it. */
  offered(card) {
    return stateFor(card.answer ?? (this.options.answersOnly ? null : card.guess));
  }

  stateOf(card) {
    return card.unseen ? "unsure" : (markOf(this.tag, card.id)?.state ?? this.offered(card));
  }

  #stateOfAll([first, ...others]) {
    return others.every((card) => this.stateOf(card) === this.stateOf(first)) ? this.stateOf(first) : "mixed";
  }

  get keys() {
    const atCursor = (action) => () => this.wall.current && action(this.wall.current);
    return {
      ...this.wall.keys,
      ...this.wall.rangeKeys((range, left, first) => {
        this.takeBack(left.flatMap((tile) => tile.frames));
        this.set(range.filter((tile) => tile !== first), this.stateOf(first.card));
      }),
      Space: atCursor((tile) => this.#flip([tile], tile)),
      x: atCursor((tile) => this.#doubt(tile)),
      v: atCursor((tile) => this.#enlarge(tile)),
      s: atCursor((tile) => this.#openStack(tile)),
      a: () => this.set(this.wall.tiles, "yes"),
      "Shift+a": () => this.set(this.wall.tiles, "no"),
    };
  }

  /** Resolves once every picture is on the screen, or is known not to come. */
  show(stacks) {
    this.sheet?.dialog.close();
    this.wall.show(stacks.map((frames) => this.#tile(frames)));
    this.redraw();
    return Promise.all(this.wall.tiles.map((tile) => tile.settled));
  }

  /** The mark that setting a card to this state would give it. */
  marked(card, state) {
    const mark = markOf(this.tag, card.id);
    if (mark && !mark.sending) return { ...mark, state, instead: state === mark.state ? mark.instead : undefined };
    return { state, offered: this.stateOf(card), answer: card.answer, show: this.options.show };
  }

  set(tiles, state) {
    if (this.locked) return;
    const cards = tiles.flatMap((tile) => tile.frames).filter((card) => !card.unseen);
    setMarks(cards.map((card) => [this.tag, card.id, this.marked(card, state)]));
    if (tiles.length > 1) speak(`${count(tiles.length, "tile")}: ${WORDS[state]}`);
    this.options.onset?.(cards);
  }

  /** Gives the changes that bring the flips back. */
  takeBack(cards) {
    if (this.locked) return [];
    const marks = cards.map((card) => [card.id, markOf(this.tag, card.id)]).filter(([, mark]) => mark && !mark.sending);
    return setMarks(marks.map(([id, mark]) => [this.tag, id, mark.restored && { ...mark, state: mark.restored }]));
  }

  /** Take newer guesses and answers. A mark stays, unless its image has been answered since. Gives how many guesses changed. */
  update(cards) {
    const newer = new Map(cards.map(({ id, probability, guess, answer }) => [id, { probability, guess, answer }]));
    const overtaken = [];
    let changed = 0;
    for (const card of this.frames.filter(({ id }) => newer.has(id))) {
      const [before, mark] = [this.stateOf(card), markOf(this.tag, card.id)];
      Object.assign(card, newer.get(card.id));
      const isOvertaken = mark && !mark.sending && card.answer != null && card.answer !== mark.answer;
      if (isOvertaken) overtaken.push([this.tag, card.id]);
      if ((isOvertaken ? this.offered(card) : this.stateOf(card)) !== before) (card.isNewGuess = card.answer == null), changed++;
    }
    if (overtaken.length) setMarks(overtaken);
    else this.redraw();
    return changed;
  }

  redraw() {
    for (const { element, control, badge, figure, frames, card } of this.wall.tiles) {
      const state = this.#stateOfAll(frames);
      const marks = frames.map(({ id }) => markOf(this.tag, id));
      const isChanged = marks.some((mark) => mark?.offered && mark.state !== mark.offered);
      const isNew = frames.some((frame, at) => frame.isNewGuess && frame.answer == null && !marks[at]);
      const instead = marks[0]?.instead && lastPart(nameOf(marks[0].instead));
      const remark = isChanged ? state !== "unsure" && (instead || "changed") : isNew && "new guess";
      const chance = card.probability != null && percent(card.probability);
      element.dataset.state = state;
      fill(badge, icon(state), h("b", {}, WORDS[state]), remark && h("span", {}, remark));
      fill(figure, chance);
      figure.style.display = chance ? "" : "none";
      const notes = [
        fileName(card),
        frames.length > 1 && `burst of ${frames.length}`,
        chance && `${chance} likely`,
        CHECKED[state] === "mixed" && WORDS[state],
        instead && `is ${instead}`,
      ];
      control.setAttribute("aria-checked", CHECKED[state]);
      control.setAttribute("aria-label", notes.filter(Boolean).join(", "));
    }
    this.sheet?.ballot.redraw();
    this.options.onchange?.();
  }

  #tile(frames) {
    const [card] = frames;
    // A picture that was never seen gets no answer, and nor does a burst without its first.
    const picture = (shown, standsFor) => {
      const { image, settled } = thumbnail(shown, { zoom: isZoomed() });
      const checked = settled.then((seen) => {
        const changing = (seen ? [shown] : standsFor).filter((frame) => Boolean(frame.unseen) === seen);
        for (const frame of changing) frame.unseen = !seen;
        if (changing.length) this.redraw();
      });
      return { image, checked };
    };
    const [first, others] = [picture(card, frames), beside(frames).map((frame) => picture(frame, [frame]))];
    const [badge, figure] = [h("span.badge"), h("span.chance")];
    const control = h("div.face", {
      role: "checkbox",
      title: card.path,
      // Shift must not move the cursor before the click has used it as one end of a range.
      onmousedown: (event) => event.shiftKey && event.preventDefault(),
      onclick: (event) => this.#flip(event.shiftKey ? this.wall.reach(tile) : [tile], tile),
    }, first.image, others.length > 0 && h("span.others", {}, others.map(({ image }) => image)), badge, figure);
    const tool = (kind, title, action, ...content) => {
      const onclick = () => (control.focus(), action());
      return h(`span.tool.${kind}`, { title, "aria-hidden": "true", onclick }, content);
    };
    const element = h(frames.length > 1 ? "div.tile.stacked" : "div.tile", { "data-id": card.id },
      control,
      frames.length > 1 && tool("frames", "Open the burst (S)", () => this.#openStack(tile), icon("stack"), `${frames.length}`),
      tool("doubt", "Not sure (X)", () => this.#doubt(tile), icon("unsure")),
      tool("enlarge", "Enlarge (V)", () => this.#enlarge(tile), icon("enlarge")),
    );
    const settled = Promise.all([first, ...others].map(({ checked }) => checked));
    const tile = { card, shape: shapeOf(frames), frames, element, control, badge, figure, settled };
    return tile;
  }

  #flip(tiles, lead) {
    const state = this.#stateOfAll(lead.frames.filter((card) => card === lead.card || !card.unseen));
    lead.control.focus();
    this.set(tiles, state === "yes" ? "no" : "yes");
  }

  #doubt(tile) {
    this.set([tile], this.#stateOfAll(tile.frames) === "unsure" ? this.offered(tile.card) : "unsure");
  }

  #enlarge(tile) {
    this.options.onenlarge(this.frames, this.frames.indexOf(tile.card), (card) => this.wall.focusCard(card));
  }

  #openStack({ frames }) {
    if (frames.length < 2 || this.locked) return;
    const hint = h("p.hint", {}, "Flip single frames here. They are saved when you confirm the page.");
    const { dialog, content, signal } = openSheet("burst", `A burst of ${frames.length}: which show ${tagWithId(this.tag).name}?`, hint);
    const ballot = new Ballot({ ...this.options, onchange: null }, signal);
    const sheet = (this.sheet = { dialog, ballot });
    signal.addEventListener("abort", () => this.sheet === sheet && ((this.sheet = null), this.redraw()));
    content.append(ballot.wall.element);
    bindKeys({ ...ballot.keys, Enter: () => dialog.close(), s: () => dialog.close() }, signal, dialog);
    ballot.show(frames.map((frame) => [frame]));
    ballot.wall.focus();
  }
}
