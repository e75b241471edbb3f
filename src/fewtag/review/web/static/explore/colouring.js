// The ways to colour the map. Each gives `groups`, which are {name, tint, items}, and every item's tint.

import { post } from "../api.js";
import { store } from "../store.js";
import { explored, keptIds } from "./clusters.js";

const TAGGED_AT_ONCE = 4000;

function byCluster(map) {
  const groups = explored.clusters.map((cluster) => ({
    name: cluster.proposal ?? cluster.key,
    tint: cluster.tint,
    items: itemsOf(map, cluster),
  }));
  return coloured(map, groups);
}

export const itemsOf = (map, cluster) => keptIds(cluster).map((id) => map.placeOf.get(id)).filter((at) => at !== undefined);

function byFolder(map) {
  const groups = map.folders.map((folder, tint) => ({ name: folder || store.collection.name, tint, items: [] }));
  map.folder.forEach((place, at) => groups[place].items.push(at));
  return coloured(map, groups);
}

function coloured(map, groups) {
  const tints = new Int32Array(map.ids.length).fill(-1);
  for (const { tint, items } of groups) for (const at of items) tints[at] = tint;
  return { groups, tints };
}

/** An item has the colour of its likeliest tag. A large collection is scored, and coloured, in steps. */
async function* byTag(map) {
  const groups = new Map(store.tags.map(({ name }, tint) => [name, { name, tint, items: [] }]));
  const tints = new Int32Array(map.ids.length).fill(-1);
  for (let start = 0; start < map.ids.length && groups.size; start += TAGGED_AT_ONCE) {
    const given = await post("explore/tags", { ids: map.ids.slice(start, start + TAGGED_AT_ONCE) });
    given.forEach((names, step) => {
      for (const name of names) groups.get(name)?.items.push(start + step);
      const first = names.find((name) => !names.some((other) => other.startsWith(`${name}|`)));
      tints[start + step] = groups.get(first)?.tint ?? -1;
    });
    yield { groups: [...groups.values()], tints };
  }
  if (!groups.size) yield { groups: [], tints };
}

/** Each gives one colouring, or several that are ever more complete. */
export const COLOURINGS = { cluster: (map) => [byCluster(map)], tag: byTag, folder: (map) => [byFolder(map)] };
