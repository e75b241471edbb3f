// A tag's threshold, with the pictures on either side of it.

import { post } from "../api.js";
import { button, count, emptyState, fileName, fill, h, icon, percent } from "../dom.js";
import { bindKeys, pastClick } from "../keys.js";
import { isZoomed } from "../parts/evidence.js";
import { Wall, thumbnail } from "../parts/wall.js";
import { go } from "../route.js";
import { editTags } from "../saving.js";
import { noun, on, store, tagNamed } from "../store.js";
import { undoFirst } from "../unsaved.js";
import { openViewer } from "./viewer.js";

const eachSide = () => (innerWidth > 680 ? 12 : 4);
const SETTLE_MS = 80;

const precise = (share) => `${Number((100 * share).toPrecision(share < 0.99 ? 2 : 3))}%`;

export async function thresholdView(root, tag, signal) {
  const sides = { no: side("no", "Just below: not tagged", tag), yes: side("yes", "Just above: tagged", tag) };
  const slider = h("input", { type: "range", min: 0, "aria-label": "Threshold", oninput: slide });
  const reading = h("output.reading", {}, "Waiting for the model…");
  const automatic = button("Use automatic", () => keep(null));
  const apply = button("Set threshold", () => keep(preview.steps[slider.value]), { kind: "primary", key: "Enter" });
  const hint = h("p.hint");
  const body = h("div.body.cut", {},
    h("div.slider", {}, reading, h("small", {}, "More images"), slider, h("small", {}, "Fewer mistakes")),
    sides.no.element,
    sides.yes.element,
  );
  root.append(body, h("footer.bar", {}, hint, automatic, apply));
  bindKeys({ Enter: () => apply.click() }, signal);
  let preview, timer, asked;
  undoFirst(() => {
    if (apply.disabled) return;
    const { value } = slider;
    showKept();
    return { message: "The slider is back at the threshold in force.", restore: () => ((slider.value = value), slide()) };
  }, signal);

  async function load(threshold) {
    const turn = (asked = {});
    const reply = await post("threshold", { tag, threshold, n: eachSide() });
    await pastClick();
    if (turn !== asked && preview) return;
    preview = reply;
    sides.no.show(preview.below);
    sides.yes.show(preview.above);
  }

  function read(threshold, given) {
    const images = preview.exact ? count(given, noun()) : `about ${count(Number(given.toPrecision(2)), noun())}`;
    fill(reading, h("b", {}, precise(threshold)), h("span.given", {}, ` gives it to ${images}`),
      !apply.disabled && h("small.warning", {}, " Only once you set it"),
      !preview.exact && h("small", {}, " An estimate, until the model has caught up"));
    slider.ariaValueText = reading.textContent;
  }

  function slide() {
    apply.disabled = false;
    showMoved();
    clearTimeout(timer);
    timer = setTimeout(load, SETTLE_MS, preview.steps[slider.value]);
  }

  function showMoved() {
    const { threshold, given } = tagNamed(tag);
    read(preview.steps[slider.value], preview.given_at_steps[slider.value]);
    fill(hint, `Not set yet. Downloads still use ${precise(threshold ?? preview.automatic)}${given == null ? "" : `, which gives it to ${count(given, noun())}`}.`);
  }

  async function showKept() {
    clearTimeout(timer);
    apply.disabled = automatic.disabled = slider.disabled = true;
    await load(null);
    if (signal.aborted || !tagNamed(tag)) return;
    showReading();
    if (!document.activeElement.closest("input:not([type=range]), dialog, .face, #sidebar button")) slider.focus();
  }

  function showReading() {
    const above = preview.steps.findIndex((step) => step >= preview.threshold);
    Object.assign(slider, { disabled: false, max: preview.steps.length - 1 });
    slider.value = above < 0 ? slider.max : above;
    read(preview.threshold, preview.given);
    const isOwn = tagNamed(tag).own_threshold;
    automatic.disabled = !isOwn;
    fill(hint, isOwn
      ? `You set this threshold. The automatic one is ${precise(preview.automatic)}.`
      : tagNamed(tag).group != null ? "The likeliest tag of its group is given. A threshold can hold it back when it is in doubt."
      : "This threshold is automatic, and follows each refit. One that you set stays.");
  }

  /** Show the latest model's pictures and counts. A slider that the person has moved stays there. */
  async function refitted() {
    if (signal.aborted || !tagNamed(tag)) return;
    if (!preview) return tagNamed(tag).given != null && go(location.hash);
    if (slider.disabled) return;
    if (apply.disabled) await load(null);
    else await load(preview.steps[slider.value]);
    if (signal.aborted || !tagNamed(tag)) return;
    if (apply.disabled) showReading();
    else showMoved();
  }

  async function keep(threshold) {
    await editTags("threshold", { tag, threshold });
    await showKept();
  }

  await showKept().catch((failure) => {
    body.className = "body";
    fill(body, emptyState("No threshold yet", failure.message));
  });
  on("tags", refitted, signal);
  // News of the final model is missed if it comes while an estimate is on its way.
  on("status", () => preview && !preview.exact && store.status.idle && refitted(), signal);
}

function side(state, title, tag) {
  const wall = new Wall(title);
  const none = h("div.cover");
  const element = h("section.side", {}, h("h2", {}, icon(state), title), h("div.body", {}, wall.element, none));
  element.addEventListener("keydown", (event) => {
    if (Object.hasOwn(wall.keys, event.key)) event.preventDefault(), wall.keys[event.key]();
  });
  let shown;
  function show(cards) {
    // A refit that changes nothing here must not take away the focus, or a click.
    if (shown === JSON.stringify(cards)) return;
    shown = JSON.stringify(cards);
    const focused = element.contains(document.activeElement) && wall.current.card;
    fill(none, !cards.length && h("p.hint", {}, "Nothing unanswered lies on this side."));
    wall.show(cards.map((card, index) => {
      const label = `${fileName(card)}, ${percent(card.probability)} likely`;
      const onclick = () => openViewer(cards, index, { pinned: tag, onclose: (last) => wall.focusCard(last) });
      const control = h("button.face", { "aria-label": label, title: card.path, onclick },
        thumbnail(card, { zoom: isZoomed() }).image, h("span.badge", {}, h("b", {}, precise(card.probability))));
      return { card, control, element: h("div.tile", { "data-id": card.id }, control) };
    }));
    if (focused) wall.focus(Math.max(cards.findIndex(({ id }) => id === focused.id), 0));
  }
  return { element, show };
}
