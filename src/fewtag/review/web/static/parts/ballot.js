// A wall on which each tile says yes or no to one tag. Nothing here saves anything.

import { count, fileName, fill, h, icon, percent } from "../dom.js";
import { bindKeys } from "../keys.js";
import { openSheet } from "./dialog.js";
import { isZoomed } from "./evidence.js";
import { speak } from "./notices.js";
import { Wall, thumbnail } from "./wall.js";

const WORDS = { yes: "Yes", no: "No", unsure: "Not sure", mixed: "Some" };
const CHECKED = { yes: "true", no: "false", unsure: "mixed", mixed: "mixed" };

/** A card with the state that it is shown in: its answer, or else the guess. */
export function asFrame(card) {
  const state = (card.answer ?? card.guess) ? "yes" : "no";
  return { ...card, state, offered: state };
}

function stateOf(frames) {
  return frames.every((frame) => frame.state === frames[0].state) ? frames[0].state : "mixed";
}

export class Ballot {
  locked = false;

  constructor(tag, { onchange, onenlarge }) {
    Object.assign(this, { tag, onchange, onenlarge });
    this.wall = new Wall(`Which show ${tag}?`);
  }

  get frames() {
    return this.wall.tiles.flatMap((tile) => tile.frames);
  }

  get hasFlips() {
    return this.frames.some((frame) => frame.state !== frame.offered);
  }

  get keys() {
    const atCursor = (action) => () => this.wall.current && action(this.wall.current);
    return {
      ...this.wall.keys,
      ...this.wall.rangeKeys((range, left, first) => {
        this.takeBackFlips(left);
        this.set(range.filter((tile) => tile !== first), first.card.state);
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
    this.wall.show(stacks.map((frames) => this.#tile(frames)));
    this.redraw();
    return Promise.all(this.wall.tiles.map((tile) => tile.settled));
  }

  set(tiles, state) {
    if (this.locked) return;
    for (const frame of tiles.flatMap((tile) => tile.frames)) {
      Object.assign(frame, { state: frame.unseen ? "unsure" : state, byPerson: true });
    }
    this.redraw();
    if (tiles.length > 1) speak(`${count(tiles.length, "tile")}: ${WORDS[state]}`);
  }

  takeBackFlips(tiles = this.wall.tiles) {
    if (this.locked) return;
    for (const frame of tiles.flatMap((tile) => tile.frames)) {
      if (!frame.unseen) Object.assign(frame, asFrame(frame), { byPerson: false });
    }
    this.redraw();
  }

  /** Take newer guesses and answers, keeping what the person has set. Gives how many states changed. */
  updateGuesses(cards) {
    const newer = new Map(cards.map(({ id, probability, guess, answer }) => [id, { probability, guess, answer }]));
    let changed = 0;
    for (const frame of this.frames) {
      const before = frame.state;
      Object.assign(frame, newer.get(frame.id));
      if (frame.byPerson || frame.unseen) continue;
      Object.assign(frame, asFrame(frame));
      if (frame.state !== before) (frame.isNewGuess = frame.answer == null), changed++;
    }
    this.redraw();
    return changed;
  }

  redraw() {
    for (const { element, control, badge, figure, frames, card } of this.wall.tiles) {
      const state = stateOf(frames);
      const changed = frames.some((frame) => frame.state !== frame.offered);
      element.dataset.state = state;
      const chance = card.probability != null && percent(card.probability);
      const isNew = frames.some((frame) => frame.isNewGuess && !frame.byPerson);
      const remark = changed ? state !== "unsure" && "changed" : isNew && "new guess";
      fill(badge, icon(state), h("b", {}, WORDS[state]), remark && h("span", {}, remark));
      fill(figure, chance);
      figure.style.display = chance ? "" : "none";
      const notes = [
        fileName(card),
        frames.length > 1 && `burst of ${frames.length}`,
        chance && `${chance} likely`,
        CHECKED[state] === "mixed" && WORDS[state],
      ];
      control.setAttribute("aria-checked", CHECKED[state]);
      control.setAttribute("aria-label", notes.filter(Boolean).join(", "));
    }
    this.onchange();
  }

  #tile(frames) {
    const [card] = frames;
    const { image, settled } = thumbnail(card, { zoom: isZoomed() });
    const [badge, figure] = [h("span.badge"), h("span.chance")];
    const control = h("div.face", {
      role: "checkbox",
      title: card.path,
      // Shift must not move the cursor before the click has used it as one end of a range.
      onmousedown: (event) => event.shiftKey && event.preventDefault(),
      onclick: (event) => this.#flip(event.shiftKey ? this.wall.reach(tile) : [tile], tile),
    }, image, badge, figure);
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
    // A picture that was never seen gets no answer.
    const checked = settled.then((seen) => {
      if (seen) return;
      for (const frame of frames) Object.assign(frame, { unseen: true, state: "unsure", offered: "unsure" });
      this.redraw();
    });
    const tile = { card, frames, element, control, badge, figure, settled: checked };
    return tile;
  }

  #flip(tiles, lead) {
    this.set(tiles, stateOf(lead.frames) === "yes" ? "no" : "yes");
    lead.control.focus();
  }

  #doubt(tile) {
    this.set([tile], stateOf(tile.frames) === "unsure" ? tile.card.offered : "unsure");
  }

  #enlarge(tile) {
    this.onenlarge(this.frames, this.frames.indexOf(tile.card), (card) => this.wall.focusCard(card));
  }

  #openStack({ frames }) {
    if (frames.length < 2 || this.locked) return;
    const inner = new Ballot(this.tag, { onchange: () => this.redraw(), onenlarge: this.onenlarge });
    const hint = h("p.hint", {}, "Flip single frames here. They are saved when you confirm the page.");
    const title = `A burst of ${frames.length}: which show ${this.tag}?`;
    const { dialog, signal } = openSheet("burst", title, hint, inner.wall.element);
    bindKeys({ ...inner.keys, Enter: () => dialog.close(), s: () => dialog.close() }, signal, dialog);
    inner.show(frames.map((frame) => [frame]));
    inner.wall.focus();
  }
}
