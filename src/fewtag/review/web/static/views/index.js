// Every view. The address, the sidebar, the keys and their list all follow from this.

import { exploreView } from "./explore.js";
import { imagesView } from "./images.js";
import { overviewView } from "./overview.js";
import { randomView } from "./random.js";
import { tagView } from "./tag.js";
import { unsureView } from "./unsure.js";
import { unusualView } from "./unusual.js";

/** By the `view` in the address. `draw(root, place, signal)` fills the page; `signal` aborts when it is left.
 * One with a `label` is listed in the sidebar, with its `key` and the icon of its name. */
export const VIEWS = {
  images: { draw: imagesView, label: "Images", key: "I" },
  explore: { draw: exploreView, label: "Explore", key: "M" },
  overview: { draw: overviewView, label: "Overview", key: "O" },
  random: { draw: randomView, label: "Label at random", key: "R" },
  unsure: { draw: unsureView, label: "Unsure", key: "U" },
  unusual: { draw: unusualView, label: "Unusual", key: "Q" },
  tag: { draw: tagView },
};
