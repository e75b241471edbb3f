// Explore: the collection's clusters as cards, beside its map.

import { button, count, emptyState, fill, h, number } from "../dom.js";
import { Cards } from "../explore/cards.js";
import { clusterWithKey, explored, findClusters, isClustering, replace, split } from "../explore/clusters.js";
import { MapPane } from "../explore/map.js";
import { HOME, OpenedCluster } from "../explore/opened.js";
import { bindKeys, isFocusTaken } from "../keys.js";
import { tagBox } from "../parts/complete.js";
import { toast } from "../parts/notices.js";
import { skippedNotice } from "../parts/skipped.js";
import { group, openTags } from "../parts/tagging.js";
import { go } from "../route.js";
import { noun, on, store } from "../store.js";
import { undoFirst } from "../unsaved.js";
import { openViewer } from "./viewer.js";

const MOST_CLUSTERS = 200;

/** The splits that Z can take back. A later save or edit is what Z means then, and so ends that. */
let splits = [];
on("change", () => (splits = []));
/** Which of the two a narrow screen shows. */
let pane = "clusters";

export function exploreView(root, place, signal) {
  const cluster = clusterWithKey(place.cluster);
  if (cluster) return new OpenedCluster(root, cluster, { onsplit: () => splitInTwo(cluster), onenlarge: openViewer }, signal);
  // After a reload the clusters are found anew, and a number may mean another.
  if (place.cluster) return go(HOME, { replace: true });
  return new ExplorePage(root, signal);
}

async function splitInTwo(cluster) {
  const parts = await split(cluster);
  if (!parts) return clusterWithKey(cluster.key) && toast("These pictures are too few or too alike to split.");
  splits.push({ cluster, parts });
  const undo = () => toast(takeBackSplit()?.message ?? "The clusters have changed since.");
  toast(`Split into clusters of ${parts.map(({ ids }) => number(ids.length)).join(" and ")}.`, button("Undo", undo, { key: "Z" }));
}

function takeBackSplit() {
  const last = splits.pop();
  if (!last?.parts.every((part) => explored.clusters.includes(part))) return;
  replace(last.parts, [last.cluster]);
  return { message: "The cluster is whole again.", restore: () => (replace([last.cluster], last.parts), splits.push(last)) };
}

function invitation() {
  const box = tagBox({ label: "Tags to add", placeholder: "beach, birthday cake, red car", onpick: openTags });
  return h("section.invitation", {},
    h("p", {}, h("b", {}, "Open a cluster and name it, "), "to make your first tag. Or type the tags that you already have in mind."),
    h("div.actions", {}, box.element, button("Add tags", () => openTags(box.take()))),
  );
}

/** Naming gives only yeses, from which the model cannot tell where a tag ends. */
function advice(signal) {
  const oneEach = button("One class each…", () => group(""));
  const text = "Guesses are rough until a tag has some noes. Open the tag and correct a page.";
  const ask = h("span", {}, " Or, if no picture can have two of your tags, say so.");
  const element = h("section.invitation", {}, h("p", {}, text, ask), h("div.actions", {}, oneEach));
  function draw() {
    element.hidden = !store.tags.some((tag) => tag.yes && !tag.no && tag.group == null);
    ask.hidden = oneEach.parentNode.hidden = store.tags.length < 2 || store.groups.size > 0;
  }
  draw();
  on("tags", draw, signal);
  return element;
}

class ExplorePage {
  figures = h("p.figures");
  notice = h("div");

  constructor(root, signal) {
    this.signal = signal;
    this.map = new MapPane(openViewer, signal);
    this.cards = new Cards((cluster) => this.map.highlight(cluster), signal);
    this.newButton = Object.assign(button("", () => this.find()), { hidden: true });
    this.number = h("input", { type: "number", min: 1, max: MOST_CLUSTERS, placeholder: "Auto" });
    const onsubmit = (event) => (event.preventDefault(), this.number.blur(), this.find(this.number.valueAsNumber || null));
    this.number.addEventListener("keydown", (event) => event.key === "Escape" && this.cards.focus());
    this.switches = ["clusters", "map"].map((name) => button(name === "map" ? "Map" : "Clusters", () => this.showPane(name)));
    this.invitation = invitation();
    this.panes = h("div.explore", {}, h("div.listing", {}, skippedNotice(signal), this.invitation, advice(signal), this.notice, this.cards.element), this.map.element);
    fill(root,
      h("header.bar", {},
        h("div.title", {}, h("h1", {}, "Explore"), this.figures),
        this.newButton,
        h("form.how-many", { onsubmit }, h("label", {}, "Clusters", this.number), h("button.button.plain", {}, "Regroup")),
        h("div.panes", {}, this.switches),
      ),
      this.panes,
    );
    bindKeys({
      ...this.cards.keys,
      ...this.map.keys,
      l: () => (this.showPane("map"), this.map.keys.l()),
      m: () => this.showPane(document.activeElement === this.map.canvas ? "clusters" : "map", { focus: true }),
      s: () => this.cards.current && splitInTwo(this.cards.current.cluster),
    }, signal);
    undoFirst(takeBackSplit, signal);
    on("clusters", () => this.draw(), signal);
    on("status", () => this.follow(), signal);
    this.showPane(pane);
    if (explored.clusters) this.draw();
    else fill(this.notice, emptyState("Finding the clusters", "Pictures that are alike are being put together."));
    this.follow();
  }

  showPane(name, { focus = false } = {}) {
    this.panes.dataset.pane = pane = name;
    this.switches.forEach((one, at) => (one.ariaPressed = (name === "map") === (at === 1)));
    if (focus) (name === "map" ? this.map.canvas : this.cards).focus();
  }

  /** Take in new images, unless that would undo someone's work or shuffle the cards too often. */
  follow() {
    const { items, encoding } = store.status;
    const isBehind = items !== explored.items && !isClustering() && !this.hasFailed;
    const isDue = !explored.clusters || (!explored.isTouched && (!encoding || items >= 2 * explored.items));
    this.invitation.hidden = store.tags.length > 0;
    this.newButton.hidden = !isBehind || isDue;
    fill(this.newButton.firstChild, items > explored.items ? `Regroup with ${count(items - explored.items, `new ${noun()}`)}` : "Regroup without those that have gone");
    if (isBehind && isDue) this.find();
  }

  async find(wanted) {
    this.panes.ariaBusy = true;
    this.hasFailed = false;
    try {
      await findClusters(wanted);
    } catch (failure) {
      this.hasFailed = true;
      fill(this.notice, emptyState("The clusters could not be found", failure.message, button("Try again", () => this.find(wanted))));
    }
    this.panes.ariaBusy = false;
  }

  draw() {
    const { clusters, items, wanted } = explored;
    fill(this.figures, `${count(items, noun())} in ${count(clusters.length, "cluster")}`);
    fill(this.notice);
    if (document.activeElement !== this.number) this.number.value = wanted ?? "";
    this.cards.draw();
    if (!isFocusTaken() && document.activeElement !== this.map.canvas) this.showPane(pane, { focus: true });
    this.map.load();
  }
}
