// Images drawn at random, each answered for every tag or for one group. The estimate of quality rests on them.

import { Failure, get, post } from "../api.js";
import { button, count, emptyState, fileName, fill, h, icon, number, percent, tagName } from "../dom.js";
import { bindKeys, keepFocusOnClicks, pastDoublePress } from "../keys.js";
import { tagBox } from "../parts/complete.js";
import { speak } from "../parts/notices.js";
import { Stage, preload } from "../parts/stage.js";
import { go, linkTo } from "../route.js";
import { save } from "../saving.js";
import { byName, noun, on, store, tagNamed } from "../store.js";

export const RANDOM_GOAL = 50;
const ALL_LISTED = 24;
const LIKELIEST = 15;
const KEYS = ["", "Shift+"].flatMap((held) => [..."123456789"].map((digit) => held + digit));

const isWithin = (name, root) => name === root || name.startsWith(`${root}|`);

/** Whether a yes to one tag is a no to another, as it is when they, or tags above them, are of one group. */
function excludes(one, other) {
  const [mine, theirs] = [one, other].map((name) => name.split("|"));
  const depth = mine.findIndex((level, at) => level !== theirs[at]);
  return depth >= 0 && depth < theirs.length && tagNamed(theirs.slice(0, depth + 1).join("|"))?.group != null;
}

export function randomView(root, { group }, signal) {
  if (store.tags.length) return new RandomPage(root, groups().includes(group) ? group : null, signal).next();
  const start = button("Add tags", () => go(linkTo({ view: "images" })), { kind: "primary" });
  fill(root, emptyState("First, name your tags", "Random images then tell you how good the tags are.", start));
  on("tags", () => store.tags.length && go(location.hash), signal);
}

/** The parents of the groups that can be answered by themselves. */
const groups = () => [...new Set(store.tags.map((tag) => tag.group).filter(Boolean))];

function questions(open) {
  const tab = (label, group) =>
    h("a", { href: linkTo(group ? { view: "random", group } : { view: "random" }), "aria-current": group === open && "page" }, label);
  return groups().length > 0 && h("nav.tabs", { "aria-label": "What to answer" }, tab("All tags", null), groups().map((name) => tab(name, name)));
}

class RandomPage {
  stage = new Stage();
  rows = h("div.ticks", { role: "group", "aria-label": "Tags that apply" });
  progress = h("div.goal");
  heading = h("h2");
  note = h("p.hint");
  returning = h("p.warning");
  skipped = [];
  /** The ticks of each image that was saved here, for when an undo brings it back. */
  saved = new Map();
  vocabulary = store.tags;
  busy = true;

  constructor(root, group, signal) {
    this.group = group;
    this.box = tagBox({ label: "Type a tag", onpick: (names) => this.type(names) && this.saveIfDecided(), onempty: () => this.save() });
    this.saveButton = button("Save", () => this.save(), { kind: "primary", key: "Enter" });
    this.body = h("div.split", { tabindex: -1 },
      h("div.theatre", {}, this.stage.element),
      h("div.panel", {},
        h("header", {}, this.heading),
        this.box.element,
        h("div.scroll", {}, this.rows, this.note, this.returning),
        h("footer", {}, button("Skip", () => this.skip(), { key: "K" }), this.saveButton),
      ),
    );
    keepFocusOnClicks(this.body);
    const title = h("div.title", {}, h("h1", {}, "Label at random"), h("p.figures", {}, "A fair sample is what tells how good the tags are"));
    fill(root, h("header.bar", {}, title, questions(group), this.progress), this.body);
    bindKeys({
      ...Object.fromEntries(KEYS.map((key, row) => [key, () => this.rows.children[row]?.click()])),
      ...this.stage.keys,
      Enter: () => this.save(),
      k: () => this.skip(),
      t: () => this.box.input.focus(),
      w: () => this.detail && this.stage.toggleWhole(this.detail.size),
    }, signal);
    on("tags", () => (this.followEdits(), this.drawProgress()), signal);
    on("reversed", () => this.next(), signal);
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

  /** Keep up with tags that are renamed or deleted while an image is shown. */
  followEdits() {
    const ids = new Map(this.vocabulary.map((tag) => [tag.name, tag.id]));
    const names = new Map(store.tags.map((tag) => [tag.id, tag.name]));
    const now = (some) => [...some].map((name) => (ids.has(name) ? names.get(ids.get(name)) : name)).filter(Boolean);
    this.vocabulary = store.tags;
    if (!this.detail) return;
    const before = [...this.asked].join();
    for (const kind of ["asked", "listed", "ticked"]) this[kind] = new Set(now(this[kind]));
    if ([...this.asked].join() !== before) this.draw();
  }

  async next() {
    this.setBusy(true);
    try {
      await this.load();
    } catch (failure) {
      if (!(failure instanceof Failure)) throw failure;
      const again = button("Try again", () => go(location.hash));
      this.body.className = "body";
      this.body.ariaBusy = false;
      fill(this.body, emptyState("The next image could not be loaded", failure.message, again));
    }
  }

  async load() {
    const [first, second] = await post("browse", { by: "random", query: this.group ?? "", n: 2, skip: this.skipped });
    if (!first) {
      const onward = button("Overview", () => go(linkTo({ view: "overview" })), { kind: "primary", key: "O" });
      this.body.className = "body";
      return fill(this.body, emptyState("That was all of them", "Every image is labelled, or was skipped.", onward));
    }
    if (!this.stage.element.isConnected) return go(location.hash);
    preload(second?.card);
    this.detail = await get(`images/${first.card.id}`);
    const { card, tags } = this.detail;
    const isAsked = (name) => !this.group || name.startsWith(`${this.group}|`);
    const asked = tags.map((tag) => tag.name).filter(isAsked);
    // Guesses are never ticked beforehand: people go along with them, and flatter the estimate.
    this.ticked = new Set((this.saved.get(card.id) ?? first.yes).filter((name) => asked.includes(name)));
    const offered = asked.length <= ALL_LISTED ? asked.toSorted(byName) : asked.slice(0, LIKELIEST);
    Object.assign(this, { asked: new Set(asked), listed: new Set([...offered, ...this.ticked]), typed: [] });
    this.draw();
    const shown = this.stage.show(card);
    this.stage.setFrames(this.detail.frames);
    const [seen] = await Promise.all([shown, pastDoublePress(this.savedAt)]);
    // A clip is answered as a whole, and its first frame is often empty.
    this.stage.play(seen && !matchMedia("(prefers-reduced-motion: reduce)").matches);
    this.setBusy(false);
    this.saveButton.disabled = !seen;
    speak(fileName(card));
  }

  setBusy(busy) {
    this.busy = this.saveButton.disabled = busy;
    this.body.ariaBusy = busy;
  }

  draw() {
    const focused = [...this.rows.children].indexOf(document.activeElement);
    const isGrouped = (name) => tagNamed(name)?.group != null;
    const isChoice = [...this.listed].some((name) => this.isDecidedBy([name]));
    fill(this.rows, [...this.listed].map((name, row) => {
      // In a group, the key of a class always means that class, so that it needs no look at the ticks.
      const toggle = () => this.tick(name, (isChoice && isGrouped(name)) || !this.ticked.has(name)) && this.saveIfDecided();
      const onkeydown = (event) => event.key === " " && (event.preventDefault(), toggle());
      const state = { role: "checkbox", tabindex: 0, "aria-checked": `${this.ticked.has(name)}` };
      return h("div.tick", { ...state, onclick: (event) => event.detail > 1 || toggle(), onkeydown },
        h(isGrouped(name) ? "span.box.round" : "span.box", {}, icon("yes")),
        tagName(name),
        row < KEYS.length && h("kbd", { "aria-hidden": "true" }, KEYS[row].replace("Shift+", "⇧")),
      );
    }));
    this.rows.children[focused]?.focus();
    const unlisted = [...this.asked].filter((name) => !this.listed.has(name)).length;
    fill(this.heading, isChoice ? "Which one is it?" : "Tick every tag that applies");
    fill(this.note, isChoice
      ? `One key saves the answer, and goes on.${unlisted ? ` Type any of the ${count(unlisted, "tag")} not listed.` : ""}`
      : `What you leave unticked is saved as a no${unlisted ? `, as are the ${count(unlisted, "tag")} not listed` : ""}.`);
    fill(this.saveButton.firstChild, this.ticked.size ? `Save ${count(this.ticked.size, "tag")}` : "None of them");
  }

  /** Gives whether it is now ticked. */
  tick(name, value) {
    if (this.saveButton.disabled) return false;
    this.listed.add(name);
    this.ticked = new Set([...this.ticked].filter((other) => (value ? !excludes(name, other) : !isWithin(other, name))));
    if (value) this.ticked.add(name);
    this.draw();
    speak(`${name}: ${value ? "yes" : "no"}`);
    return value;
  }

  type(names) {
    this.typed?.push(...names.filter((name) => !tagNamed(name)));
    return names.map((name) => this.tick(name, true)).some(Boolean);
  }

  /** Whether these classes of groups leave no tag open. */
  isDecidedBy(ticked) {
    const isSettled = (name) => ticked.some((one) => isWithin(one, name) || excludes(one, name));
    return ticked.some((name) => tagNamed(name)?.group != null) && [...this.asked].every(isSettled);
  }

  saveIfDecided() {
    if (this.isDecidedBy([...this.ticked])) return this.save();
  }

  async save() {
    if (this.saveButton.disabled) return;
    this.type(this.box.take());
    const { ticked, typed, detail: { card } } = this;
    const tags = [...this.asked, ...ticked].map((name) => [name, [...ticked].some((one) => isWithin(one, name))]);
    this.setBusy(true);
    this.savedAt = performance.now();
    this.saved.set(card.id, [...ticked]);
    const options = { occasion: "random", typed: typed.filter((name) => ticked.has(name)) };
    await save({ [card.id]: Object.fromEntries(tags) }, options).finally(() => this.next());
  }

  skip() {
    if (this.busy) return;
    this.skipped.push(this.detail.card.id);
    return this.next();
  }
}
