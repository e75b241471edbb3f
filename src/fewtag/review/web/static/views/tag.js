// One tag: a page of guesses to correct and confirm.

import { post } from "../api.js";
import { answered, button, count, emptyState, fill, h, tagName } from "../dom.js";
import { bindKeys, keepFocusOnClicks, pastDoublePress } from "../keys.js";
import { Ballot, asFrame } from "../parts/ballot.js";
import { isZoomed, toggleZoom } from "../parts/evidence.js";
import { announceGuesses, guessesJustChanged, speak, toast } from "../parts/notices.js";
import { drawTools } from "../parts/tagging.js";
import { changeRowHeight, fetchAhead, rowHeight } from "../parts/wall.js";
import { go, linkTo, tagLink } from "../route.js";
import { save, undo } from "../saving.js";
import { neediest, noun, on, store, tagNamed } from "../store.js";
import { thresholdView } from "./threshold.js";
import { openViewer } from "./viewer.js";

const FLIP = "Flip the wrong ones, then confirm.";
const CROPPED = "Each tile shows a part, but is answered for its whole picture. V shows that.";
const ALL_ANSWERED = ["Nothing left to ask", "Every image has an answer for this tag, or was skipped."];
const SHOWS = {
  teach: ["Teach", `These answers would teach the most. ${FLIP}`, ALL_ANSWERED],
  confident: ["Most confident", `The model is surest of these. ${FLIP}`, ALL_ANSWERED],
  borderline: ["Borderline", `These lie nearest the threshold. ${FLIP}`, ALL_ANSWERED],
  answered: [
    "Answered",
    "Answers given so far, yeses first. Only what you change is saved.",
    ["No more answers", "The images that have a yes or a no for this tag are shown here."],
  ],
  mistakes: [
    "Likely mistakes",
    "The other answers speak against these. Flip those that are wrong; confirming settles the rest.",
    ["No likely mistakes", "No answer stands out from the others. This is checked again after each refit."],
  ],
  threshold: ["Threshold"],
};
const BASES = {
  name: `Best guesses from the name alone. ${FLIP}`,
  nothing: "No guesses yet. Pick the images that show it, then confirm; one is enough to start.",
  waiting: "Guesses will come once the model is fitted. You can pick some already.",
};
const CHECKS = {
  waiting: ["Checking your answers…", "Each is compared with a model that was fitted without it."],
  "too few": ["Too few answers to check", "Once there are more, each is compared with a model that was fitted without it."],
};
const SPARE = 1.2;
const MOST_ASKED = 200;
const PAGES_AHEAD = 2;

/** The page before each save of this visit, so that undoing it brings the page back. */
const pageBefore = new Map();
/** Pages that were left with unsaved flips, by the tag's id and then by view. An answer to the tag outdates them. */
const drafts = new Map();
on("saved", ({ answers }) => Object.values(answers).flatMap(Object.keys).forEach((tag) => drafts.delete(tagNamed(tag)?.id)));

export function tagView(root, { tag, show }, signal) {
  if (!tagNamed(tag)) {
    const back = button("Overview", () => go(linkTo({ view: "overview" })), { kind: "primary" });
    on("tags", () => tagNamed(tag) && go(location.hash), signal);
    return fill(root, emptyState("There is no such tag", "It may have been renamed, merged or deleted.", back));
  }
  if (!Object.hasOwn(SHOWS, show)) show = "teach";
  root.append(header(tag, show, signal));
  const { id } = tagNamed(tag);
  on("tags", () => {
    const now = store.tags.find((one) => one.id === id)?.name;
    if (now !== tag) go(tagLink(now ?? tag, show), { replace: true });
  }, signal);
  bindKeys(Object.fromEntries(Object.keys(SHOWS).map((one, at) => [at + 1, () => go(tagLink(tag, one))])), signal);
  if (show === "threshold") thresholdView(root, tag, signal);
  else new TagPage(root, tag, show, signal).start();
}

function header(tag, show, signal) {
  const [figures, tools] = [h("p.figures"), h("div.tools")];
  function draw() {
    drawTools(tools, tag);
    const known = tagNamed(tag);
    if (known) fill(figures, known.given != null && h("span.given", {}, `On ${count(known.given, noun())} · `), answered(known));
  }
  draw();
  on("tags", draw, signal);
  const tabs = Object.entries(SHOWS).map(([one, [label]], at) =>
    h("a", { href: tagLink(tag, one), "aria-current": one === show && "page", title: `Key ${at + 1}` }, label),
  );
  return h("header.bar", {},
    h("div.title", {}, h("h1", {}, tagName(tag)), figures),
    h("nav.tabs", { "aria-label": "Views of this tag" }, tabs),
    tools,
  );
}

class TagPage {
  /** Images that were passed over, and should not come back during this visit. */
  skipped = new Set();
  turn = 0;

  constructor(root, tag, show, signal) {
    Object.assign(this, { tag, id: tagNamed(tag).id, show, signal });
    this.ballot = new Ballot(tag, {
      onchange: () => this.drawTally(),
      onenlarge: (frames, index, onclose) => openViewer(frames, index, { pinned: tag, onclose }),
    });
    this.hint = h("p.hint");
    this.tally = h("p.tally");
    this.notice = h("div.cover");
    this.skipButton = button("Skip", () => this.skip(), { key: "K" });
    this.confirmButton = button("Confirm", () => this.confirm(), { kind: "primary", key: "Enter" });
    this.body = h("div.body", {}, this.ballot.wall.element, this.notice);
    this.zoomButton = button("Zoom to evidence", () => this.zoom(), { kind: "zoom", key: "E", symbol: "zoom" });
    Object.assign(this.zoomButton, { hidden: !store.status.has_patches, ariaPressed: isZoomed() });
    const footer = h("footer.bar", {}, this.hint, this.tally, this.zoomButton, this.skipButton, this.confirmButton);
    keepFocusOnClicks(footer);
    root.append(this.body, footer);
    const resize = (step) => () => {
      changeRowHeight(step);
      if (this.ready && !this.ballot.hasFlips) this.load();
      else toast("The size changes with the next page.");
    };
    bindKeys({
      ...this.ballot.keys,
      Enter: () => this.confirm(),
      k: () => this.skip(),
      e: () => this.zoom(),
      z: () => this.undo(),
      "Ctrl+z": () => this.undo(),
      "-": resize(-1),
      "+": resize(1),
      "=": resize(1),
    }, signal);
    on("saved", (saved) => this.follow(saved), signal);
    on("reversed", (action) => this.reversed(action), signal);
    on("tags", () => this.refitted(), signal);
    signal.addEventListener("abort", () => this.keepDraft());
  }

  start() {
    const { [this.show]: draft, ...others } = drafts.get(this.id) ?? {};
    drafts.set(this.id, others);
    this.outdated = Boolean(draft);
    return draft ? this.present(draft) : this.load();
  }

  keepDraft() {
    if (this.ballot.locked || !this.ballot.hasFlips) return;
    drafts.set(this.id, { ...drafts.get(this.id), [this.show]: this.page });
  }

  /** The same tiles, each enlarged around the evidence for the tag, or whole again. */
  async zoom() {
    if (!store.status.has_patches) return toast("This collection has one vector for each image, so there is no evidence to zoom to.");
    if (this.ballot.locked || !this.page) return;
    toggleZoom();
    this.zoomButton.ariaPressed = isZoomed();
    const card = this.ballot.wall.current?.card;
    const presented = this.present(this.page);
    this.ballot.wall.focusCard(card);
    await presented;
  }

  /** Whether an undo brought this page back. Its flips were saved once, and are no unsaved work. */
  get isAsRestored() {
    const states = (page) => page.stacks.flat().map((frame) => frame.id + frame.state).join();
    return Boolean(this.restored) && states(this.restored) === states(this.page);
  }

  /** Unsaved flips go first. */
  undo() {
    if (this.ballot.locked || !this.ballot.hasFlips || this.isAsRestored) return undo();
    this.ballot.takeBackFlips();
    toast("Your flips on this page are taken back.");
  }

  /** Show the latest model's guesses. The pictures stay where they are, and so do the person's flips. */
  async refitted() {
    this.outdated = this.busy;
    if (this.busy || this.signal.aborted) return;
    if (!this.ballot.frames.length) return this.load();
    const { page } = this;
    const asked = (this.asked = {});
    this.body.dataset.updating = true;
    const ids = this.ballot.frames.map((frame) => frame.id);
    // If it fails, the guesses stay until the next refit.
    const grid = await post("grid", { tag: this.tag, view: "listed", ids }).catch(() => null);
    if (asked !== this.asked) return;
    delete this.body.dataset.updating;
    if (!grid || page !== this.page || this.ballot.locked || this.signal.aborted) return;
    page.basis = grid.basis;
    this.drawHint();
    const changed = this.ballot.updateGuesses(grid.stacks.flat());
    // Behind the large view, the tiles' own marks say it, once they can be seen.
    if (!document.querySelector("dialog.viewer")) announceGuesses(changed);
  }

  drawHint() {
    const isReview = ["answered", "mistakes"].includes(this.show);
    const isCropped = isZoomed() && this.page.stacks.some(([card]) => card.where);
    fill(this.hint, this.page.stacks.length > 0 && (isCropped ? CROPPED : (!isReview && BASES[this.page.basis]) || SHOWS[this.show][1]));
  }

  get ready() {
    return !this.busy && this.ballot.frames.length > 0;
  }

  setBusy(busy) {
    this.busy = busy;
    this.body.ariaBusy = busy;
    this.confirmButton.disabled = this.skipButton.disabled = !this.ready;
  }

  async load() {
    const turn = ++this.turn;
    const { clientWidth, clientHeight } = this.ballot.wall.element;
    const rows = Math.max(Math.round(clientHeight / rowHeight()), 1);
    const usual = Math.max((rows * rows * clientWidth) / (clientHeight * store.status.aspect), 2);
    const n = Math.min(Math.ceil(usual * SPARE), MOST_ASKED);
    this.ballot.locked = true;
    this.setBusy(true);
    try {
      const grid = await this.ask(n);
      if (turn !== this.turn || this.signal.aborted) return;
      const stacks = grid.stacks.map((cards) => cards.map(asFrame));
      await this.present({ ...grid, stacks: this.bestFit(stacks, Math.floor(usual / SPARE)) });
    } catch (failure) {
      if (turn !== this.turn) return;
      this.ballot.show([]);
      fill(this.notice, emptyState("This page could not be loaded", failure.message, button("Try again", () => this.load())));
      this.setBusy(false);
    }
  }

  ask(n, shown = []) {
    const skip = [...this.skipped, ...shown.map((frame) => frame.id)];
    return post("grid", { tag: this.tag, view: this.show, n, skip });
  }

  /** While the person looks at this page, have the pictures made that are likely on the next. */
  async lookAhead(turn) {
    const { frames, wall } = this.ballot;
    const { stacks } = await this.ask(Math.min(PAGES_AHEAD * wall.tiles.length, MOST_ASKED), frames);
    for (const [card] of stacks) {
      if (turn !== this.turn || this.busy || this.signal.aborted) return;
      await fetchAhead(card, isZoomed());
    }
  }

  /** So many of the first stacks as fill the screen best, with the yeses first. */
  bestFit(stacks, fewest) {
    const order = ([a], [b]) => (b.state === "yes") - (a.state === "yes") || b.probability - a.probability;
    const first = (n) => stacks.slice(0, n).sort(order);
    const covered = (some) => this.ballot.wall.layOut(some.map(([card]) => card)).covered;
    let best = first(stacks.length);
    if (stacks.length < fewest * SPARE) return best;
    for (let n = stacks.length - 1; n >= Math.max(fewest, 1); n--) {
      if (covered(first(n)) > covered(best)) best = first(n);
    }
    return best;
  }

  async present(page) {
    const turn = ++this.turn;
    const empty = (this.show === "mistakes" && CHECKS[page.check]) || SHOWS[this.show][2];
    const next = neediest(this.tag);
    this.page = page;
    this.drawHint();
    fill(this.notice, !page.stacks.length && emptyState(...empty,
      this.skipped.size > 0 && button("Start over", () => (this.skipped.clear(), this.load())),
      next && button(`Go on with ${next.name}`, () => go(tagLink(next.name)), { kind: "primary", key: "N" }),
    ));
    this.ballot.locked = false;
    this.body.classList.add("fresh");
    const shown = this.ballot.show(page.stacks);
    // Someone about to type must keep the focus, or their letters would be taken for shortcuts.
    if (!document.activeElement.closest("input, dialog")) this.ballot.wall.focus();
    this.setBusy(true);
    await Promise.all([shown, pastDoublePress(this.confirmedAt)]);
    if (turn !== this.turn) return;
    this.body.classList.remove("fresh");
    this.setBusy(false);
    speak(page.stacks.length ? `${this.tally.textContent}. ${this.hint.textContent}` : empty[0]);
    if (this.outdated) this.refitted();
    // If it fails, the next page only takes longer.
    if (page.stacks.length) this.lookAhead(turn).catch(() => {});
  }

  drawTally() {
    const { frames } = this.ballot;
    const parts = Object.entries({ yes: "yes", no: "no", unsure: "not sure" }).flatMap(([state, word]) => {
      const total = frames.filter((frame) => frame.state === state).length;
      return total ? `${total} ${word}` : [];
    });
    fill(this.tally, parts.join(" · "));
  }

  async confirm() {
    if (!this.ready || guessesJustChanged()) return;
    const { frames } = this.ballot;
    const value = (frame) => ({ yes: true, no: false, unsure: null })[frame.state];
    const isNews = (frame) => this.show === "mistakes" || value(frame) !== frame.answer;
    const answers = frames.filter((frame) => !frame.unseen && isNews(frame));
    this.ballot.locked = true;
    this.confirmedAt = performance.now();
    this.setBusy(true);
    try {
      if (answers.length) {
        const entries = answers.map((frame) => [frame.id, { [this.tag]: value(frame) }]);
        const before = structuredClone(this.page);
        // An undo brings back what was confirmed, whatever the model guesses by then.
        for (const frame of before.stacks.flat()) frame.byPerson = true;
        const action = await save(Object.fromEntries(entries), { occasion: this.show === "mistakes" ? "second look" : "chosen" });
        pageBefore.set(action, { link: tagLink(this.tag, this.show), page: before });
      }
      const seen = frames.filter((frame) => frame.state === "unsure" || frame.answer != null);
      for (const { id } of seen) this.skipped.add(id);
    } catch (failure) {
      this.ballot.locked = false;
      this.setBusy(false);
      throw failure;
    }
    if (!this.signal.aborted) await this.load();
  }

  skip() {
    if (!this.ready) return;
    for (const { id } of this.ballot.frames) this.skipped.add(id);
    return this.load();
  }

  /** An answer given in the large view must not be overwritten by the guess still on its tile. */
  follow({ action, answers }) {
    if (this.ballot.locked || !action) return;
    pageBefore.set(action, { link: tagLink(this.tag, this.show), page: structuredClone(this.page) });
    for (const frame of this.ballot.frames) {
      if (!Object.hasOwn(answers[frame.id] ?? {}, this.tag)) continue;
      Object.assign(frame, asFrame({ ...frame, answer: answers[frame.id][this.tag] }));
    }
    this.ballot.redraw();
  }

  reversed(action) {
    if (this.signal.aborted) return;
    const { link, page } = pageBefore.get(action) ?? {};
    if (link !== tagLink(this.tag, this.show)) return this.ballot.hasFlips && !this.isAsRestored ? this.refitted() : this.load();
    for (const { id } of page.stacks.flat()) this.skipped.delete(id);
    this.restored = page;
    return this.present(structuredClone(page));
  }
}
