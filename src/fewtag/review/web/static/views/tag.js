// One tag: a page of guesses to correct and confirm.

import { post } from "../api.js";
import { answered, button, count, emptyState, fill, h, number, tagName } from "../dom.js";
import { bindKeys, isFocusTaken, pastDoublePress } from "../keys.js";
import { Ballot, shapeOf } from "../parts/ballot.js";
import { askForClass } from "../parts/classes.js";
import { isZoomed, toggleZoom } from "../parts/evidence.js";
import { announceGuesses, guessesJustChanged, speak, toast } from "../parts/notices.js";
import { drawTools } from "../parts/tagging.js";
import { changeRowHeight, fetchAhead, rowHeight } from "../parts/wall.js";
import { go, linkTo, tagLink } from "../route.js";
import { save } from "../saving.js";
import { nameOf, neediest, noun, on, referenceTo, store, tagNamed, tagWithId } from "../store.js";
import { VALUES, isFlip, keepPage, keptPage, markOf, setMarks, undoFirst } from "../unsaved.js";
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
  "unfit name": "Names say little about these pictures, so do not rely on these guesses. Pick a few that show it.",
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

/** For each page that was confirmed, by its save: the page and its marks, which an undo brings back. */
const confirmed = new Map();

export function tagView(root, place, signal) {
  const show = Object.hasOwn(SHOWS, place.show) ? place.show : "teach";
  const find = () => tagWithId(Number(place.id)) ?? tagNamed(place.tag);
  const tag = find();
  if (!tag) {
    const back = button("Overview", () => go(linkTo({ view: "overview" })), { kind: "primary" });
    on("tags", () => find() && go(location.hash), signal);
    return fill(root, emptyState("There is no such tag", "It may have been renamed, merged or deleted.", back));
  }
  const { id, name } = tag;
  if (name !== place.tag) return go(tagLink(name, show), { replace: true });
  root.append(header(id, show, signal));
  on("tags", () => tagWithId(id)?.name !== name && go(linkTo({ ...place, id }), { replace: true }), signal);
  bindKeys(Object.fromEntries(Object.keys(SHOWS).map((one, at) => [at + 1, () => go(tagLink(name, one))])), signal);
  if (show === "threshold") thresholdView(root, name, signal);
  else new TagPage(root, tag, show, signal).start();
}

function header(id, show, signal) {
  const { name } = tagWithId(id);
  const [figures, description, tools] = [h("p.figures"), h("p.description", { dir: "auto" }), h("div.tools")];
  function draw() {
    const tag = tagWithId(id);
    if (!tag) return;
    drawTools(tools, tag.name);
    fill(figures, tag.given != null && h("span.given", {}, `On ${count(tag.given, noun())} · `), answered(tag));
    fill(description, tag.description).hidden = !tag.description;
  }
  draw();
  on("tags", draw, signal);
  const tabs = Object.entries(SHOWS).map(([one, [label]], at) =>
    h("a", { href: tagLink(name, one), "aria-current": one === show && "page", title: `Key ${at + 1}` }, label),
  );
  return h("header.bar", {},
    h("div.title", {}, h("h1", {}, tagName(name)), figures),
    h("nav.tabs", { "aria-label": "Views of this tag" }, tabs),
    tools,
    description,
  );
}

/** A page is the server's grid with its `tag` and `show`, and with what led to it:
 * the images that were `skipped`, and in Answered the `previous` page. */
class TagPage {
  /** By each save from the large view, the marks that it has replaced. */
  replaced = new Map();
  turn = 0;

  constructor(root, { id, name }, show, signal) {
    Object.assign(this, { tag: { id, name }, show, signal });
    this.page = { tag: id, show, stacks: [], skipped: [] };
    this.isReview = ["answered", "mistakes"].includes(show);
    this.ballot = new Ballot({
      tag: id,
      show,
      answersOnly: this.isReview,
      onchange: () => this.drawTally(),
      onset: (cards) => this.askForClasses(cards),
      onenlarge: (frames, index, onclose) => openViewer(frames, index, { pinned: name, onclose }),
    }, signal);
    this.hint = h("p.hint");
    this.position = h("p.position", { hidden: show !== "answered" });
    this.tally = h("p.tally");
    this.notice = h("div.cover");
    this.previousButton = Object.assign(button("Previous", () => this.goBack(), { key: "J" }), { hidden: show !== "answered" });
    this.skipButton = button("Skip", () => this.skip(), { key: "K" });
    this.confirmButton = button("Confirm", () => this.confirm(), { kind: "primary", key: "Enter" });
    this.body = h("div.body", {}, this.ballot.wall.element, this.notice);
    this.zoomButton = button("Zoom to evidence", () => this.zoom(), { kind: "zoom", key: "E", symbol: "zoom" });
    Object.assign(this.zoomButton, { hidden: !store.status.has_patches, ariaPressed: isZoomed() });
    root.append(this.body,
      h("footer.bar", {}, this.hint, this.position, this.tally, this.zoomButton, this.previousButton, this.skipButton, this.confirmButton));
    const resize = (step) => () => {
      changeRowHeight(step);
      if (this.ready && !this.ballot.flips.length) this.load();
      else toast("The size changes with the next page.");
    };
    bindKeys({
      ...this.ballot.keys,
      Enter: () => this.confirm(),
      j: () => this.goBack(),
      k: () => this.skip(),
      e: () => this.zoom(),
      "-": resize(-1),
      "+": resize(1),
      "=": resize(1),
    }, signal);
    undoFirst(() => this.takeBackFlips(), signal);
    on("saved", (saved) => this.follow(saved), signal);
    on("reversed", (change) => this.reversed(change), signal);
    on("tags", () => this.refitted(), signal);
    signal.addEventListener("abort", () => this.dropMarks((mark) => !isFlip(mark)));
  }

  start() {
    const kept = keptPage(this.tag.id, this.show);
    return kept ? this.present(kept, { isOld: true }) : this.load();
  }

  /** Remove some of the marks that were set in this view. Gives the changes that bring them back. */
  dropMarks(isUnwanted) {
    const marks = this.page.stacks.flat().map(({ id }) => [id, markOf(this.tag.id, id)]);
    const own = marks.filter(([, mark]) => mark?.show === this.show && !mark.sending && isUnwanted(mark));
    return setMarks(own.map(([image]) => [this.tag.id, image]));
  }

  takeBackFlips() {
    const { flips, locked } = this.ballot;
    if (locked || !flips.length) return;
    const changes = this.ballot.takeBack(flips);
    return { message: "Your flips on this page are taken back.", restore: () => setMarks(changes) };
  }

  /** A class that turns out wrong leaves its image without one, so ask for the right one. */
  async askForClasses(cards) {
    const tag = tagWithId(this.tag.id);
    if (this.show !== "mistakes" || tag?.group == null) return;
    for (const card of cards) {
      const mark = markOf(tag.id, card.id);
      if (!card.answer || mark?.state !== "no" || mark.instead) continue;
      const name = await askForClass(card, tag);
      if (name === undefined || this.signal.aborted) return;
      if (name) setMarks([[tag.id, card.id, { ...mark, instead: referenceTo(name) }]]);
    }
  }

  /** The same tiles, each enlarged around the evidence for the tag, or whole again. */
  async zoom() {
    if (!store.status.has_patches) return toast("This collection has one vector for each image, so there is no evidence to zoom to.");
    if (this.ballot.locked) return;
    toggleZoom();
    this.zoomButton.ariaPressed = isZoomed();
    await this.present(this.page, { cursor: this.ballot.wall.cursor });
  }

  refitted() {
    this.outdated = this.busy;
    if (this.busy || this.signal.aborted || tagWithId(this.tag.id)?.name !== this.tag.name) return;
    return this.ballot.frames.length ? this.catchUp() : this.load();
  }

  /** Show the latest guesses and answers. The pictures stay where they are, and so do the person's flips. */
  async catchUp() {
    const { page } = this;
    const asked = (this.asked = {});
    this.body.dataset.updating = true;
    const query = { tag: this.tag.name, view: "listed", ids: this.ballot.frames.map((frame) => frame.id), skip: page.skipped };
    // If it fails, the guesses stay until the next refit.
    const { stacks, ...facts } = await post("grid", query).catch(() => ({}));
    if (asked !== this.asked) return;
    delete this.body.dataset.updating;
    if (!stacks || page !== this.page || this.ballot.locked || this.signal.aborted) return;
    Object.assign(page, facts);
    const changed = this.ballot.update(stacks.flat());
    this.drawHint();
    // Behind the large view, the tiles' own marks say it, once they can be seen.
    if (!document.querySelector("dialog.viewer")) announceGuesses(changed);
  }

  drawHint() {
    const { stacks, basis, answers, answers_skipped: before } = this.page;
    const isCropped = isZoomed() && stacks.some(([card]) => card.where);
    fill(this.hint, stacks.length > 0 && (isCropped ? CROPPED : (!this.isReview && BASES[basis]) || SHOWS[this.show][1]));
    const shown = stacks.flat().filter((card) => card.answer != null).length;
    fill(this.position, shown > 0 && `${number(before + 1)}–${number(before + shown)} of ${number(answers)}`);
  }

  get ready() {
    return !this.busy && this.ballot.frames.length > 0;
  }

  setBusy(busy) {
    this.busy = busy;
    this.body.ariaBusy = busy;
    this.confirmButton.disabled = this.skipButton.disabled = !this.ready;
    this.previousButton.disabled = busy || !this.page.previous;
  }

  /** Fetch a page without the images that are `skipped`: by default, one in place of this. */
  async load({ skipped, previous } = this.page, cursor = 0) {
    const turn = ++this.turn;
    const { clientWidth, clientHeight } = this.ballot.wall.element;
    const rows = Math.max(Math.round(clientHeight / rowHeight()), 1);
    const usual = Math.max((rows * rows * clientWidth) / (clientHeight * store.status.aspect), 2);
    const n = Math.min(Math.ceil(usual * SPARE), MOST_ASKED);
    const place = { tag: this.tag.id, show: this.show, skipped, previous };
    this.ballot.locked = true;
    this.setBusy(true);
    try {
      const grid = await this.ask(n, skipped);
      if (turn !== this.turn || this.signal.aborted) return;
      await this.present({ ...grid, ...place, stacks: this.bestFit(grid.stacks, Math.floor(usual / SPARE)) }, { cursor });
    } catch (failure) {
      if (turn !== this.turn) return;
      this.page = { ...place, stacks: [] };
      this.ballot.show([]);
      fill(this.notice, emptyState("This page could not be loaded", failure.message, button("Try again", () => this.load())));
      this.setBusy(false);
    }
  }

  /** Go on, and leave these cards out of later pages. */
  loadNext(passed) {
    const skipped = [...this.page.skipped, ...passed.map((card) => card.id)];
    return this.load({ skipped, previous: this.show === "answered" ? this.page : undefined });
  }

  ask(n, skip) {
    return post("grid", { tag: this.tag.name, view: this.show, n, skip });
  }

  /** While the person looks at this page, have the pictures made that are likely on the next. */
  async lookAhead(turn) {
    const { frames, wall } = this.ballot;
    const skip = [...this.page.skipped, ...frames.map((frame) => frame.id)];
    const { stacks } = await this.ask(Math.min(PAGES_AHEAD * wall.tiles.length, MOST_ASKED), skip);
    for (const [card] of stacks) {
      if (turn !== this.turn || this.busy || this.signal.aborted) return;
      await fetchAhead(card, isZoomed());
    }
  }

  /** So many of the first stacks as fill the screen best, with the yeses first. */
  bestFit(stacks, fewest) {
    const isYes = (card) => this.ballot.offered(card) === "yes";
    const first = (n) => stacks.slice(0, n).sort(([a], [b]) => isYes(b) - isYes(a) || b.probability - a.probability);
    const covered = (some) => this.ballot.wall.layOut(some.map(shapeOf)).covered;
    let best = first(stacks.length);
    if (stacks.length < fewest * SPARE) return best;
    for (let n = stacks.length - 1; n >= Math.max(fewest, 1); n--) {
      if (covered(first(n)) > covered(best)) best = first(n);
    }
    return best;
  }

  /** A page that `isOld` takes no Enter until its guesses and answers are up to date. `marks` come with it. */
  async present(page, { isOld = false, marks = [], cursor = 0 } = {}) {
    const turn = ++this.turn;
    const empty = (this.show === "mistakes" && CHECKS[page.check]) || SHOWS[this.show][2];
    const next = neediest(this.tag.name);
    if (page !== this.page) this.dropMarks((mark) => !isFlip(mark));
    if (marks.length) setMarks(marks);
    keepPage((this.page = page));
    this.drawHint();
    fill(this.notice, !page.stacks.length && emptyState(...empty,
      page.skipped.length > 0 && button("Start over", () => this.load({ skipped: [] })),
      next && button(`Go on with ${next.name}`, () => go(tagLink(next.name)), { kind: "primary", key: "N" }),
    ));
    this.ballot.locked = false;
    this.body.classList.add("fresh");
    const shown = this.ballot.show(page.stacks);
    if (!isFocusTaken()) this.ballot.wall.focus(Math.min(cursor, page.stacks.length - 1));
    this.setBusy(true);
    await Promise.all([shown, pastDoublePress(this.confirmedAt), isOld && this.catchUp()]);
    if (turn !== this.turn) return;
    this.body.classList.remove("fresh");
    this.setBusy(false);
    speak(page.stacks.length ? `${this.tally.textContent}. ${this.hint.textContent}` : empty[0]);
    if (this.outdated) this.refitted();
    // If it fails, the next page only takes longer.
    if (page.stacks.length) this.lookAhead(turn).catch(() => {});
  }

  drawTally() {
    const states = this.ballot.frames.map((card) => this.ballot.stateOf(card));
    const parts = Object.entries({ yes: "yes", no: "no", unsure: "not sure" }).flatMap(([state, word]) => {
      const total = states.filter((one) => one === state).length;
      return total ? `${total} ${word}` : [];
    });
    fill(this.tally, parts.join(" · "));
  }

  async confirm() {
    if (!this.ready || guessesJustChanged()) return;
    const { ballot, tag } = this;
    // An undo brings back what was confirmed, whatever the model guesses by then.
    const marked = ballot.frames.filter((card) => !card.unseen).map((card) => [card, ballot.marked(card, ballot.stateOf(card))]);
    const before = {
      page: { ...this.page, stacks: structuredClone(this.page.stacks) },
      marks: marked.map(([card, mark]) => [tag.id, card.id, { ...mark, show: this.show, restored: mark.state }]),
      cursor: ballot.wall.cursor,
    };
    const news = marked.filter(([card, { state }]) => this.show === "mistakes" || VALUES[state] !== card.answer);
    const passed = ballot.frames.filter((card) => this.isReview || ballot.stateOf(card) === "unsure");
    const tagsOf = ({ state, instead }) => ({ [tag.name]: VALUES[state], ...(instead && { [nameOf(instead)]: true }) });
    const typed = news.flatMap(([, { instead }]) => (instead && !instead.id ? instead.name : []));
    ballot.locked = true;
    this.confirmedAt = performance.now();
    this.setBusy(true);
    try {
      if (news.length) {
        const answers = Object.fromEntries(news.map(([card, mark]) => [card.id, tagsOf(mark)]));
        confirmed.set(await save(answers, { occasion: this.show === "mistakes" ? "second look" : "chosen", typed }), before);
      }
    } catch (failure) {
      ballot.locked = false;
      this.setBusy(false);
      throw failure;
    }
    if (this.signal.aborted) return;
    this.dropMarks(() => true);
    await this.loadNext(passed);
  }

  skip() {
    if (!this.ready) return;
    const { page, ballot: { frames, flips } } = this;
    const marks = this.dropMarks(() => true);
    const dropped = flips.length - this.ballot.flips.length;
    const bringBack = () => this.signal.aborted || this.turnBackTo(page, { marks });
    if (dropped) toast(`Skipped, without saving ${count(dropped, "flip")}.`, button("Go back", bringBack));
    return this.loadNext(frames);
  }

  goBack() {
    if (!this.previousButton.disabled) return this.turnBackTo(this.page.previous);
  }

  turnBackTo(page, options) {
    if (this.ballot.flips.length) return toast("First confirm your flips on this page, or take them back with Z.");
    return this.present(page, { isOld: true, ...options });
  }

  /** Show what has been saved, here or in the large view, at once. A reply that is under way is older. */
  follow({ action, answers, earlier }) {
    const given = new Map(answers.filter(([tag]) => tag === this.tag.id).map(([, image, value]) => [image, value]));
    this.asked = null;
    delete this.body.dataset.updating;
    for (const card of this.ballot.frames) if (given.has(card.id)) card.answer = given.get(card.id);
    if (!this.ballot.locked) this.replaced.set(action, { page: this.page, marks: earlier.filter(([tag, , mark]) => tag === this.tag.id && mark) });
  }

  /** An undone page comes back. Flips on the screen, or a picture that is open, are never swept away by that. */
  reversed({ action, undone }) {
    const { page, ...before } = confirmed.get(action) ?? {};
    const isOwn = page?.tag === this.tag.id && page.show === this.show;
    const replaced = this.replaced.get(action);
    if (undone && replaced?.page === this.page) setMarks(replaced.marks.filter(([tag, image]) => !markOf(tag, image)));
    if (this.ballot.flips.length || tagWithId(this.tag.id)?.name !== this.tag.name) return;
    if (isOwn && undone) return this.present({ ...page, stacks: structuredClone(page.stacks) }, { ...before, isOld: true });
    const isPictureOpen = document.querySelector("dialog.viewer, dialog.burst");
    if (!replaced && !isPictureOpen && (this.isReview || !undone)) return this.load(this.page, this.ballot.wall.cursor);
  }
}
