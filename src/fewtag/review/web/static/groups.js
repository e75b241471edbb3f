// How tags bear on each other: parents, and groups of classes that exclude each other.

import { store, tagNamed } from "./store.js";

export const isWithin = (name, root) => name === root || name.startsWith(`${root}|`);
export const parentOf = (name) => name.slice(0, Math.max(name.lastIndexOf("|"), 0));

/** Whether the tags below a parent, or all of them for "", exclude each other. */
export const isGroup = (parent) => store.groups.has(parent);

/** Whether a tag is a class of a group, or will be one once it is added. */
export const isClass = (name) => (tagNamed(name) ? tagNamed(name).group != null : isGroup("") || isGroup(parentOf(name)));

/** Whether a yes to one tag is a no to another, as it is when they, or tags above them, are of one group. */
export function excludes(one, other) {
  const [mine, theirs] = [one, other].map((name) => name.split("|"));
  const depth = mine.findIndex((level, at) => level !== theirs[at]);
  return depth >= 0 && depth < theirs.length && (isGroup("") || isGroup(mine.slice(0, depth).join("|")));
}

/** Whether two answers for one image, each [name, value], cannot both hold. */
export function contradict([one, mine], [other, theirs]) {
  if (mine && theirs) return excludes(one, other);
  return (mine && theirs === false && isWithin(one, other)) || (theirs && mine === false && isWithin(other, one));
}
