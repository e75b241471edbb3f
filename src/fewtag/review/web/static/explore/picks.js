// What a lasso has caught, kept for the grid that shows it. The last one outlasts a reload.

const picks = new Map();
const KEY = "fewtag:lasso";

/** Gives the name under which `pickedIds` finds them. */
export function keepPicked(ids) {
  const name = crypto.randomUUID().slice(0, 8);
  picks.set(name, ids);
  try {
    sessionStorage.setItem(KEY, JSON.stringify({ [name]: ids }));
  } catch {
    // Too many for the browser's storage: they last until a reload.
  }
  return name;
}

export const pickedIds = (name) => picks.get(name) ?? new Map(Object.entries(JSON.parse(sessionStorage.getItem(KEY)) ?? {})).get(name) ?? [];
