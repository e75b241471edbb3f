// Writing the tags as keywords for a photo manager. What is written is always the plan on the screen.

import { get, post } from "../api.js";
import { button, count, fill, h, number, tagName } from "../dom.js";
import { isWithin } from "../groups.js";
import { sendAll } from "../saving.js";
import { nameOf, on, referenceTo, refresh, store, tagNamed } from "../store.js";
import { flipsLeftOut } from "../unsaved.js";
import { openSheet } from "./dialog.js";
import { problemRow } from "./skipped.js";

const APPLICATIONS = { digikam: "digiKam", darktable: "darktable", immich: "Immich", lightroom: "Lightroom" };

export async function showKeywords() {
  await sendAll();
  await refresh();
  return new KeywordSheet(await get("keywords")).plan();
}

/** What a plan rests on. While encoding goes on, the images change too often to follow. */
const basis = () => `${store.status.answers_version} ${store.status.encoding ? "" : store.status.lines}`;

function files({ images, sidecars }) {
  return [images > 0 && count(images, "image"), (sidecars > 0 || !images) && count(sidecars, "sidecar")].filter(Boolean).join(" and ");
}

class KeywordSheet {
  outcome = h("p", { role: "status" });
  details = h("div.plan");
  undoing = false;

  constructor(options) {
    this.options = options;
    this.leftOut = options.exclude_tags.map(referenceTo);
    const set = (name, read) => ({ onchange: ({ target }) => ((options[name] = read(target)), this.plan()) });
    const applications = Object.entries(APPLICATIONS).map(([value, label]) => h("option", { value, selected: value === options.application }, label));
    this.form = h("fieldset", {},
      h("label.field", {}, "For", h("select", set("application", (select) => select.value), applications)),
      h("label.field", {}, "File guesses under",
        h("input", { value: options.under, placeholder: "No parent of their own", ...set("under", (input) => input.value) })),
      h("label.check", {}, h("input", { type: "checkbox", checked: options.embed, ...set("embed", (box) => box.checked) }),
        "Write into the images themselves, with exiftool"),
    );
    this.turnButton = button("", () => ((this.undoing = !this.undoing), this.plan()), { kind: "quiet" });
    this.writeButton = button("", () => this.write(), { kind: "primary" });
    const { content, signal } = openSheet("medium.keywords", "Keywords for a photo manager",
      flipsLeftOut(), this.form, this.outcome, this.details, h("div.actions", {}, this.turnButton, this.writeButton));
    this.content = content;
    on("tags", () => basis() !== this.basis && !this.form.disabled && this.plan(this.done), signal);
  }

  /** Ask for the plan or, given the one that was shown, for it to be carried out. `done` is what the last write did. */
  async run(plan, waiting, done) {
    const turn = (this.turn = {});
    const { leftOut, undoing } = this;
    this.basis = basis();
    this.writeButton.disabled = true;
    fill(this.turnButton.firstChild, undoing ? "Back to writing" : "Take keywords back…");
    fill(this.writeButton.firstChild, undoing ? "Take them back" : "Write keywords");
    fill(this.outcome, (this.done = done), waiting);
    const asked = { ...this.options, exclude_tags: leftOut.map(nameOf), undo: undoing, plan };
    const report = await post("keywords", asked).catch((failure) => ({ failure }));
    if (turn !== this.turn) return;
    if (report.failure) return fill(this.outcome, h("span.error", {}, report.failure.message)), fill(this.details);
    const changes = report.images + report.sidecars;
    const planned = changes ? `This would change ${files(report)}. Nothing is written yet.` : `No file ${report.problem_count ? "would change" : "needs a change"}.`;
    if (report.written) this.done = h("b", {}, `Changed ${files(report)}. `);
    fill(this.outcome,
      this.done,
      plan && !report.written && h("span.warning", {}, "The pictures or their tags have changed, so here is the new plan. "),
      !report.written && h("b", {}, planned),
    );
    // After a merge, the name that was left out leads to another tag.
    this.leadsTo = new Map(leftOut.map((tag, at) => [tag, report.excluded[at]]));
    const focused = this.details.contains(document.activeElement) && document.activeElement.name;
    fill(this.details, this.describe(report));
    [...this.details.querySelectorAll("input")].find((box) => box.name === focused)?.focus();
    this.shownPlan = report.plan;
    this.writeButton.disabled = report.written || !changes;
  }

  plan(done) {
    return this.run(null, "Working out what would change…", done);
  }

  async write() {
    this.form.disabled = this.turnButton.disabled = this.details.inert = true;
    await this.run(this.shownPlan, "Writing…");
    this.form.disabled = this.turnButton.disabled = this.details.inert = false;
    this.content.focus();
  }

  describe({ by_tag, excluded, withheld, warnings, problems, problem_count }) {
    const { options, undoing } = this;
    const changed = new Set(by_tag.map(([tag]) => tag));
    const unchanged = [...new Set(undoing ? [] : excluded)].filter((tag) => tag && !changed.has(tag));
    const rows = [...by_tag, ...unchanged.map((tag) => [tag, 0, 0])];
    const reasons = Map.groupBy(Object.keys(withheld), (tag) => withheld[tag]);
    const isUnread = !undoing && options.application === "lightroom" && !options.embed;
    return [
      rows.length > 0 && h("table", {},
        h("thead", {}, h("tr", {}, ["Tag", "Added", "Withdrawn", !undoing && "Precision"].map((label) => label && h("th", { scope: "col" }, label)))),
        h("tbody", {}, rows.map((row) => this.row(...row))),
      ),
      [...reasons].map(([reason, tags]) => h("p.hint", {}, `Only your own answers are written for ${tags.join(", ")}, since ${reason}.`)),
      isUnread && h("p.warning", {}, "Lightroom reads sidecars for RAW files only. For the others, write into the images."),
      store.status.encoding && h("p.warning", {}, "Encoding is still going on, so this covers only the images so far."),
      warnings.map((warning) => h("p.warning", {}, warning)),
      problem_count > 0 && h("details", { open: true }, h("summary.warning", {}, `${count(problem_count, "file")} left alone`),
        h("ul.rows", {}, problems.map(problemRow))),
    ];
  }

  row(tag, added, withdrawn, _value, precision) {
    const { undoing, leadsTo } = this;
    const onchange = ({ target }) => {
      const others = this.leftOut.filter((other) => (leadsTo.get(other) ?? nameOf(other)) !== tag);
      this.leftOut = target.checked ? others : [...others, referenceTo(tag)];
      return this.plan();
    };
    const roots = [...leadsTo.values()].filter((root) => root && isWithin(tag, root));
    const above = roots.find((root) => root !== tag);
    const box = !undoing && tagNamed(tag) && h("input", { type: "checkbox", name: tag, checked: !roots.length, disabled: Boolean(above), onchange });
    const remark = !undoing && (tagNamed(tag) ? above && `Left out with ${above}` : "No longer a tag");
    const cell = (label, text) => h("td", { "data-label": label }, text);
    return h("tr", {},
      h("th", { scope: "row" }, h("label.check", { title: tag }, box, tagName(tag)), remark && h("small", {}, remark)),
      cell("Added", number(added)),
      cell("Withdrawn", number(withdrawn)),
      !undoing && cell("Precision", precision),
    );
  }
}
