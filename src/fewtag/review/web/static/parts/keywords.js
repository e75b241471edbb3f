// Writing the tags as keywords for a photo manager. Nothing is written until its dry run has been shown.

import { get, post } from "../api.js";
import { button, count, fill, h, number, percent, tagName } from "../dom.js";
import { sendAll } from "../saving.js";
import { on, store } from "../store.js";
import { openSheet } from "./dialog.js";

const APPLICATIONS = { digikam: "digiKam", darktable: "darktable", immich: "Immich", lightroom: "Lightroom" };

export async function showKeywords() {
  await sendAll();
  return new KeywordSheet(await get("keywords")).plan();
}

function files({ images, sidecars }) {
  return [images > 0 && count(images, "image"), (sidecars > 0 || !images) && count(sidecars, "sidecar")].filter(Boolean).join(" and ");
}

class KeywordSheet {
  outcome = h("p", { role: "status" });
  details = h("div.plan");
  undoing = false;

  constructor(options) {
    this.options = options;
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
    const { signal } = openSheet("medium.keywords", "Keywords for a photo manager",
      this.form, this.outcome, this.details, h("div.actions", {}, this.turnButton, this.writeButton));
    this.version = store.status.answers_version;
    on("tags", () => store.status.answers_version !== this.version && !this.form.disabled && this.plan(), signal);
  }

  /** Run, and show the report with a first line from `headline`. Gives null if it failed, or was overtaken. */
  async run(dry_run, waiting, headline) {
    const turn = (this.turn = {});
    this.version = store.status.answers_version;
    this.writeButton.disabled = true;
    fill(this.turnButton.firstChild, this.undoing ? "Back to writing" : "Take keywords back…");
    fill(this.writeButton.firstChild, this.undoing ? "Take them back" : "Write keywords");
    fill(this.outcome, waiting);
    const report = await post("keywords", { ...this.options, dry_run, undo: this.undoing }).catch((failure) => ({ failure }));
    if (turn !== this.turn) return null;
    fill(this.outcome, report.failure ? h("span.error", {}, report.failure.message) : h("b", {}, headline(report)));
    fill(this.details, !report.failure && this.describe(report));
    return report.failure ? null : report;
  }

  async plan() {
    const report = await this.run(true, "Working out what would change…",
      (plan) => (plan.images + plan.sidecars ? `This would change ${files(plan)}. Nothing is written yet.` : `No file ${plan.problem_count ? "would change" : "needs a change"}.`));
    if (report) this.writeButton.disabled = !(report.images + report.sidecars);
  }

  async write() {
    this.form.disabled = this.turnButton.disabled = this.details.inert = true;
    await this.run(false, "Writing…", (done) => `Changed ${files(done)}.`);
    this.form.disabled = this.turnButton.disabled = this.details.inert = false;
    this.turnButton.focus();
  }

  describe({ by_tag, withheld, warnings, problems, problem_count }) {
    const { options, undoing } = this;
    const changed = new Set(by_tag.map(([tag]) => tag));
    const rows = [...by_tag, ...(undoing ? [] : options.exclude_tags).filter((tag) => !changed.has(tag)).map((tag) => [tag, 0, 0])];
    const isUnread = !undoing && options.application === "lightroom" && !options.embed;
    return [
      rows.length > 0 && h("table", {},
        h("thead", {}, h("tr", {}, ["Tag", "Added", "Withdrawn", !undoing && "Precision"].map((label) => label && h("th", { scope: "col" }, label)))),
        h("tbody", {}, rows.map((row) => this.row(...row))),
      ),
      withheld.length > 0 && h("p.hint", {}, `Only your own answers are written for ${withheld.join(", ")}: validation does not vouch for the guesses.`),
      isUnread && h("p.warning", {}, "Lightroom reads sidecars for RAW files only. For the others, write into the images."),
      store.status.encoding && h("p.warning", {}, "Encoding is still going on, so this covers only the images so far."),
      warnings.map((warning) => h("p.warning", {}, warning)),
      problem_count > 0 && h("details", { open: true }, h("summary.warning", {}, `${count(problem_count, "file")} left alone`),
        h("ul.rows", {}, problems.map(([path, reason]) => h("li", {}, h("div", {}, h("bdi", {}, path), h("small", {}, reason)))))),
    ];
  }

  row(tag, added, withdrawn, precision, isLowerBound) {
    const { options, undoing } = this;
    const onchange = ({ target }) => {
      options.exclude_tags = [...options.exclude_tags.filter((other) => other !== tag), ...(target.checked ? [] : [tag])];
      return this.plan();
    };
    const wanted = !undoing && h("input", { type: "checkbox", checked: !options.exclude_tags.includes(tag), onchange });
    return h("tr", {},
      h("th", { scope: "row" }, h("label.check", { title: tag }, wanted, tagName(tag))),
      h("td", {}, number(added)),
      h("td", {}, number(withdrawn)),
      !undoing && h("td", {}, precision == null ? "unknown" : `${isLowerBound ? "at least " : ""}${percent(precision)}`),
    );
  }
}
