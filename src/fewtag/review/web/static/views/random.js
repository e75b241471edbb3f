// Images drawn at random, each answered for every tag or for one group. The estimate of quality rests on them.

import { Failure, get, post } from "../api.js";
import { button, count, emptyState, fileName, fill, h, icon, lastPart, number, percent, singleClick, tagName } from "../dom.js";
import { excludes, isClass, isGroup, isWithin } from "../groups.js";
import { bindKeys, pastDoublePress } from "../keys.js";
import { tagBox } from "../parts/complete.js";
import { speak, toast } from "../parts/notices.js";
import { Stage, preload } from "../parts/stage.js";
import { go, linkTo } from "../route.js";
import { save } from "../saving.js";
import { byName, nameOf, noun, on, referenceTo, refresh, store, tagNamed, tagWithId } from "../store.js";
import { setTicks, ticksOf, undoFirst } from "../unsaved.js";

export const RANDOM_GOAL = 50;
const ALL_LISTED = 24;
const LIKELIEST = 15;
const KEYS = ["", "Shift+"].flatMap((held) => [..."123456789"].map((digit) => held + digit));

/** By save, the image, its ticks and the `question` that it answered, for when an undo brings it back. */
const saved = new Map();

/** The names of these tags in the order of their keys. A tag keeps its key, and a new one takes the next. */
function inKeyOrder(tags, group) {
  const key = `fewtag:${store.collection.id}:keys:${tagNamed(group)?.id ?? ""}`;
  const [earlier, names] = [JSON.parse(localStorage.getItem(key)) ?? [], new Map(tags.map((tag) => [tag.id, tag.name]))];
  const alphabetical = tags.toSorted((a, b) => byName(a.name, b.name)).map((tag) => tag.id);
  const order = [...new Set([...earlier.filter((id) => names.has(id)), ...alphabetical])];
  if (earlier.some((id, row) => names.has(id) && order[row] !== id)) toast("A tag has gone, so the keys of those after it have moved up.");
  localStorage.setItem(key, JSON.stringify(order));
  return order.map((id) => names.get(id));
}

export function randomView(root, { group }, signal) {
  if (store.tags.length) return new RandomPage(root, groups().includes(group) ? group : null, signal).next();
  const start = button("Add tags", () => go(linkTo({ view: "images" })), { kind: "primary" });
  fill(root, emptyState("First, name your tags", "Random images then tell you how good the tags are.", start));
  on("tags", () => store.tags.length && go(location.hash), signal);
}

/** The parents of the groups that can be answered by themselves. */
const groups = () => [...store.groups].filter(Boolean);

function questions(open) {
  const tab = (label, group) =>
    h("a", { href: linkTo(group ? { view: "random", group } : { view: "random" }), "aria-current": group === open && "page" }, label);
  return groups().length > 0 && h("nav.tabs", { "aria-label": "What to answer" }, tab("All tags", null), groups().map((name) => tab(name, name)));
}

export class RandomPage {
  /** Where the images come from, and how their answers count. */
  static source = {
    by: "random",
    occasion: "random",
    title: "Label at random",
    purpose: "A fair sample is what tells how good the tags are",
    ending: "Every image is labelled, or was skipped.",
  };
  source = this.constructor.source;
  stage = new Stage();
  rows = h("div.ticks", { role: "group", "aria-label": "Tags that apply" });
  progress = h("div.goal");
  heading = h("h2");
  note = h("p.hint");
  returning = h("p.warning");
  skipped = [];
  /** The tags that this image is answered for, and those of them that have a row. */
  asked = [];
  listed = [];
  busy = true;

  constructor(root, group, signal) {
    Object.assign(this, { group, signal, question: `${this.source.by} ${group}` });
    this.box = tagBox({
      label: "Type a tag",
      under: group,
      onpick: (names) => this.type(names) && this.saveIfDecided(),
      onempty: () => this.save(),
      onchange: () => this.detail && this.drawSaveButton(),
    });
    this.saveButton = button("Save", () => this.save(), { kind: "primary", key: "Enter" });
    this.parts = [
      h("div.theatre", {}, this.stage.element),
      h("div.panel", {},
        h("header", {}, this.heading),
        this.box.element,
        h("div.scroll", {}, this.note, this.rows, this.returning),
        h("footer", {}, button("Skip", () => this.skip(), { key: "K" }), this.saveButton),
      ),
    ];
    this.body = h("div.split", { tabindex: -1 }, this.parts);
    const title = h("div.title", {}, h("h1", {}, this.source.title), h("p.figures", {}, this.source.purpose));
    fill(root, h("header.bar", {}, title, this.source.by === "random" && questions(group), this.progress), this.body);
    bindKeys({
      ...Object.fromEntries(KEYS.map((key, row) => [key, () => this.rows.children[row]?.click()])),
      ...this.stage.keys,
      Enter: () => this.save(),
      k: () => this.skip(),
      t: () => this.box.input.focus(),
      w: () => this.detail && this.stage.toggleWhole(this.detail.size),
    }, signal);
    undoFirst(() => this.takeBackTicks(), signal);
    on("tags", () => {
      if (group && !isGroup(group)) return go(linkTo({ view: "random" }), { replace: true });
      this.followEdits();
      this.drawProgress();
      // New files, tags or guesses can bring more to ask.
      if (this.isOver) this.next();
    }, signal);
    on("reversed", ({ action, undone }) => this.next(undone && saved.get(action)?.question === this.question && saved.get(action)), signal);
    this.drawProgress();
    this.body.focus();
  }

  drawProgress() {
    const { random, random_unfinished: unfinished, estimate } = store.overview;
    const [drawn, goal] = [random + unfinished, Math.min(RANDOM_GOAL, store.status.items)];
    fill(this.progress,
      h("span", {}, drawn < goal ? `${drawn} of ${goal}` : `${number(drawn)} labelled`),
      h("progress", { max: goal, value: drawn, "aria-label": "Random images labelled" }),
      estimate && h("span", {}, `F1 about ${percent(estimate.value)}`),
    );
    fill(this.returning, unfinished > 0 && !this.group &&
      `Since you labelled ${count(unfinished, `earlier ${noun()}`)}, there is another tag to answer. They come back first, with their ticks.`);
  }

  /** The present names of some tags, without those that are gone. */
  names(tags) {
    return [...new Set(tags.filter(({ id }) => !id || tagWithId(id)).map(nameOf))];
  }

  get ticked() {
    return this.names(ticksOf(this.detail.card.id) ?? this.given);
  }

  /** Keep up with tags that are renamed or deleted while an image is shown. */
  followEdits() {
    if (!this.detail || this.busy || this.drawn === this.names(this.listed).join()) return;
    if (!this.isLong) inKeyOrder(this.asked.filter(({ id }) => tagWithId(id)), this.group);
    this.draw();
  }

  /** `restored` is the image of a save that was undone, with its ticks. */
  async next(restored) {
    this.setBusy(true);
    this.isOver = false;
    try {
      await this.load(restored);
    } catch (failure) {
      if (!(failure instanceof Failure)) throw failure;
      const again = button("Try again", () => go(location.hash));
      this.body.className = "body";
      this.body.ariaBusy = false;
      fill(this.body, emptyState("The next image could not be loaded", failure.message, again));
    }
  }

  async load(restored) {
    const turn = (this.turn = {});
    const { version } = store.status;
    const found = await post("browse", { by: this.source.by, query: this.group ?? "", n: 2, skip: this.skipped });
    const [first, second] = [...(restored ? [restored.card] : []), ...found.map(({ card }) => card)];
    const detail = first && (await get(`images/${first.id}`));
    // A tag that the last save has added must be known here.
    if (detail?.tags.some(({ id }) => !tagWithId(id))) await refresh();
    if (turn !== this.turn || this.signal.aborted) return;
    if (!first) {
      if (version !== store.status.version) return this.load();
      this.isOver = true;
      const onward = button("Overview", () => go(linkTo({ view: "overview" })), { kind: "primary", key: "O" });
      this.body.className = "body";
      return fill(this.body, emptyState("That was all of them", this.source.ending, onward));
    }
    if (!this.stage.element.isConnected) fill(this.body, this.parts).className = "split";
    preload(second);
    const { card, tags } = detail;
    // What was typed is about the image that was shown then.
    if (this.detail && card.id !== this.detail.card.id) this.box.set("");
    this.detail = detail;
    this.asked = tags.filter(({ name }) => !this.group || name.startsWith(`${this.group}|`));
    this.isLong = this.asked.length > ALL_LISTED;
    const again = restored && restored.ticks.map(({ id, name }) => (tagWithId(id) ? { id, name } : referenceTo(name)));
    this.given = again || this.asked.filter((tag) => this.startsTicked(tag));
    const offered = this.isLong ? this.asked.slice(0, LIKELIEST) : inKeyOrder(this.asked, this.group).map(referenceTo);
    this.listed = [...offered, ...this.ticked.map(referenceTo)];
    this.draw();
    const shown = this.stage.show(card);
    this.stage.setFrames(detail.frames);
    const [seen] = await Promise.all([shown, pastDoublePress(this.savedAt)]);
    if (turn !== this.turn) return;
    // A clip is answered as a whole, and its first frame is often empty.
    this.stage.play(seen && !matchMedia("(prefers-reduced-motion: reduce)").matches);
    this.setBusy(false);
    this.saveButton.disabled = !seen;
    this.followEdits();
    speak(fileName(card));
  }

  /** Guesses are never ticked beforehand: people go along with them, and flatter the estimate. */
  startsTicked(tag) {
    return tag.answer;
  }

  setBusy(busy) {
    this.busy = this.saveButton.disabled = busy;
    this.body.ariaBusy = busy;
  }

  draw() {
    const focused = [...this.rows.children].indexOf(document.activeElement);
    const [listed, { ticked }] = [this.names(this.listed), this];
    const isChoice = listed.some((name) => this.isDecidedBy([name]));
    this.drawn = listed.join();
    fill(this.rows, listed.map((name, row) => {
      const toggle = () => {
        // The class that is chosen last counts, also against one that is half typed.
        if (this.box.typed().some((typed) => excludes(typed, name))) this.box.set("");
        // In a group, the key of a class always means that class, so that it needs no look at the ticks.
        return this.tick(name, (isChoice && isClass(name)) || !ticked.includes(name)) && this.saveIfDecided();
      };
      const onkeydown = (event) => event.key === " " && (event.preventDefault(), toggle());
      const state = { role: "checkbox", tabindex: 0, "aria-checked": `${ticked.includes(name)}` };
      return h("div.tick", { ...state, onclick: singleClick(toggle), onkeydown },
        h(isClass(name) ? "span.box.round" : "span.box", {}, icon("yes")),
        tagName(name),
        row < KEYS.length && h("kbd", { "aria-hidden": "true" }, KEYS[row].replace("Shift+", "⇧")),
      );
    }));
    this.rows.children[focused]?.focus();
    const unlisted = this.names(this.asked).filter((name) => !listed.includes(name)).length;
    fill(this.heading, isChoice ? "Which one is it?" : "Tick every tag that applies");
    fill(this.note,
      isChoice
        ? `One key saves the answer, and goes on.${unlisted ? ` Type any of the ${count(unlisted, "tag")} not listed.` : ""}`
        : `What you leave unticked is saved as a no${unlisted ? `, as are the ${count(unlisted, "tag")} not listed` : ""}.`,
      this.isLong && " The likeliest come first, so the keys differ from image to image.",
    );
    this.drawSaveButton();
  }

  /** It also saves what is typed, and says so. */
  drawSaveButton() {
    const [{ ticked }, typed] = [this, this.box.typed()];
    const label = ticked.length ? `Save ${count(ticked.length, "tag")}` : "None of them";
    fill(this.saveButton.firstChild, label, typed.length > 0 && ` ${ticked.length ? "and" : "but"} “${typed.map(lastPart).join(", ")}”`);
  }

  /** Gives whether it is now ticked. */
  tick(name, value) {
    if (this.saveButton.disabled) return false;
    const staying = this.ticked.filter((other) => (value ? other !== name && !excludes(name, other) : !isWithin(other, name)));
    this.listed.push(referenceTo(name));
    setTicks(this.detail.card.id, [...staying, ...(value ? [name] : [])].map(referenceTo));
    this.draw();
    speak(`${name}: ${value ? "yes" : "no"}`);
    return value;
  }

  takeBackTicks() {
    const image = this.detail?.card.id;
    const ticks = ticksOf(image);
    if (this.busy || !ticks) return;
    const isChanged = this.ticked.toSorted().join() !== this.names(this.given).sort().join();
    const set = (tags) => (setTicks(image, tags), this.draw());
    set(null);
    return isChanged && { message: "Your ticks on this image are taken back.", restore: () => set(ticks) };
  }

  type(names) {
    return names.map((name) => this.tick(name, true)).some(Boolean);
  }

  /** Whether these classes of groups leave no tag open. */
  isDecidedBy(ticked) {
    const isSettled = (name) => ticked.some((one) => isWithin(one, name) || excludes(one, name));
    return ticked.some(isClass) && this.names(this.asked).every(isSettled);
  }

  saveIfDecided() {
    if (this.isDecidedBy(this.ticked)) return this.save();
  }

  async save() {
    if (this.saveButton.disabled) return;
    this.type(this.box.take());
    const { ticked, detail: { card } } = this;
    const tags = [...this.names(this.asked), ...ticked].map((name) => [name, ticked.some((one) => isWithin(one, name))]);
    const before = { card, ticks: ticked.map(referenceTo), question: this.question };
    this.setBusy(true);
    this.savedAt = performance.now();
    try {
      saved.set(await save({ [card.id]: Object.fromEntries(tags) }, { occasion: this.source.occasion, typed: ticked }), before);
      setTicks(card.id, null);
    } finally {
      if (!this.signal.aborted) this.next();
    }
  }

  skip() {
    if (this.busy) return;
    const { id } = this.detail.card;
    this.skipped.push(id);
    setTicks(id, null);
    this.box.set("");
    return this.next();
  }
}
