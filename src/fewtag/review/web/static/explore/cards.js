// The clusters as cards, with one tab stop and arrow keys that follow the rows.

import { post } from "../api.js";
import { count, deepest, fill, h, icon, number, styled } from "../dom.js";
import { thumbnail } from "../parts/wall.js";
import { linkTo } from "../route.js";
import { noun, on } from "../store.js";
import { explored, keptIds, titleOf } from "./clusters.js";
import { colourAt } from "./palette.js";

const SHOWN = 8;
const LONGEST = 2.3;

/** A picture fills its square, unless it is so long that its shape would be lost. */
function square(id) {
  const { image, settled } = thumbnail({ id }, { lazy: true });
  const img = image.firstChild;
  settled.then(() => img.classList.toggle("long", Math.abs(Math.log(img.naturalWidth / img.naturalHeight)) > Math.log(LONGEST)));
  return image;
}

export class Cards {
  element = h("div.clusters", { role: "group", "aria-label": "Clusters" });
  #cards = [];

  /** `onpoint` gets the cluster under the pointer or the keys' cursor, or null. */
  constructor(onpoint, signal) {
    this.onpoint = onpoint;
    on("proposals", () => this.#cards.forEach((card) => this.#caption(card)), signal);
    on("tags", () => this.#markNamed(), signal);
  }

  get current() {
    return this.#cards.find(({ cluster }) => cluster.key === explored.lastKey) ?? this.#cards[0];
  }

  get keys() {
    const columns = () => getComputedStyle(this.element).gridTemplateColumns.split(" ").length;
    const move = (step) => () => this.#cards[this.#cards.indexOf(this.current) + step()]?.link.focus();
    return {
      ArrowLeft: move(() => -1),
      ArrowRight: move(() => 1),
      ArrowUp: move(() => -columns()),
      ArrowDown: move(columns),
      Home: () => this.#cards[0]?.link.focus(),
      End: () => this.#cards.at(-1)?.link.focus(),
    };
  }

  focus() {
    this.current?.link.focus();
  }

  draw() {
    const hadFocus = this.element.contains(document.activeElement);
    this.#cards = explored.clusters.map((cluster) => this.#card(cluster));
    fill(this.element, this.#cards.map(({ link }) => link));
    this.#setTabStop();
    if (hadFocus) this.focus();
    this.#markNamed();
  }

  #card(cluster) {
    const [kept, caption] = [keptIds(cluster), h("span.about")];
    const ids = kept.slice(0, SHOWN);
    const link = h("a.cluster", {
      href: linkTo({ view: "explore", cluster: cluster.key }),
      onfocus: () => ((explored.lastKey = cluster.key), this.#setTabStop()),
      onkeyup: () => this.onpoint(cluster),
      onblur: () => this.onpoint(null),
      onpointerenter: () => this.onpoint(cluster),
      onpointerleave: () => this.onpoint(null),
    }, h("span.mosaic", {}, ids.map(square)), caption);
    const card = { cluster, ids, size: kept.length, link, caption, tags: [] };
    this.#caption(card);
    return card;
  }

  #caption({ cluster, size, caption, tags }) {
    fill(caption,
      styled(h("i.swatch"), { background: colourAt(cluster.tint) }),
      tags.length ? h("b.named", {}, icon("yes"), h("bdi", {}, deepest(tags))) : h("b", {}, titleOf(cluster)),
      " ",
      h("small", { title: count(size, noun()) }, number(size)),
    );
  }

  #setTabStop() {
    const { current } = this;
    for (const card of this.#cards) card.link.tabIndex = card === current ? 0 : -1;
  }

  /** A card goes by the tags that people gave most of its pictures. */
  async #markNamed() {
    const cards = this.#cards;
    // If it fails, the captions stay until the next change.
    const yeses = await post("yeses", { ids: cards.flatMap(({ ids }) => ids) }).catch(() => null);
    if (!yeses) return;
    for (const card of cards) {
      const all = yeses.splice(0, card.ids.length).flat();
      card.tags = [...new Set(all)].filter((tag) => 2 * all.filter((other) => other === tag).length > card.ids.length);
      card.cluster.named = card.tags.find((tag) => !card.tags.some((other) => other.startsWith(`${tag}|`)));
      this.#caption(card);
    }
  }
}
