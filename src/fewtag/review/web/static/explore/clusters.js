// The clusters, as this tab has them. Splits and strays are working notes: only naming saves anything.

import { post } from "../api.js";
import { emit, store } from "../store.js";

const NAMED_FROM = 150;

/** A cluster has a `key` such as "3" or "3.1", `ids` with the most typical first, a set of `strays`,
 * a `proposal` for its name, the tag that it has been `named`, and the place of its colour, `tint`.
 * `items` is how many the collection had, and `round` rises each time that they are clustered. */
export const explored = { clusters: null, items: 0, round: 0, wanted: null, isTouched: false, lastKey: null };
let [asking, latest] = [null, null];

export const clusterWithKey = (key) => explored.clusters?.find((cluster) => cluster.key === key);
export const titleOf = ({ key, proposal }) => (proposal ? `${proposal}?` : `Cluster ${key}`);
export const keptIds = ({ ids, strays }) => ids.filter((id) => !strays.has(id));
export const isClustering = () => asking !== null;

const clusterOf = (ids, key, tint) => ({ key, ids, tint, strays: new Set(), proposal: null });

/** Start afresh, with `wanted` clusters or as many as the images suggest. */
export async function findClusters(wanted = explored.wanted) {
  const asked = (asking = latest = post("explore/clusters", { n: wanted }));
  explored.isTouched = false;
  const found = await asked.finally(() => asked === latest && (asking = null));
  // A cluster that was opened meanwhile must not vanish under its reader.
  if (asked !== latest || explored.isTouched) return;
  const clusters = found.map((ids, at) => clusterOf(ids, `${at + 1}`, at));
  Object.assign(explored, { clusters, wanted, items: found.flat().length, round: explored.round + 1 });
  emit("clusters");
  proposeNames(clusters);
}

/** Gives the two parts, without the strays, or null if the pictures are too alike. */
export async function split(cluster) {
  const ids = keptIds(cluster);
  const found = ids.length > 1 ? await post("explore/split", { ids }) : [];
  if (found.length < 2 || !explored.clusters.includes(cluster)) return null;
  const tints = [cluster.tint, Math.max(...explored.clusters.map(({ tint }) => tint)) + 1];
  const parts = found.map((part, at) => clusterOf(part, `${cluster.key}.${at + 1}`, tints[at]));
  replace([cluster], parts);
  proposeNames(parts);
  return parts;
}

/** Put some clusters in the place of others that stand side by side. */
export function replace(old, clusters) {
  explored.clusters.splice(explored.clusters.indexOf(old[0]), old.length, ...clusters);
  Object.assign(explored, { isTouched: true, lastKey: clusters[0].key });
  emit("clusters");
}

async function proposeNames(clusters) {
  if (!store.status.reads_text) return;
  const sample = ({ ids }) => ids.filter((_, at) => at % Math.ceil(ids.length / NAMED_FROM) === 0);
  const names = await post("explore/names", { clusters: clusters.map(sample) });
  names.forEach((name, at) => (clusters[at].proposal = name));
  emit("proposals");
}
