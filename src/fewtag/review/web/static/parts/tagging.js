// Changing the vocabulary: adding, renaming, merging and deleting tags.

import { post } from "../api.js";
import { count, h, iconButton } from "../dom.js";
import { current, go, linkTo, tagLink } from "../route.js";
import { refresh, store, tagNamed } from "../store.js";
import { keyOf } from "./complete.js";
import { ask } from "./dialog.js";
import { toast } from "./notices.js";

export const namesIn = (text) => text.split(/[,;]/).filter((name) => name.trim());

/** Add these tags, and open the first. */
export async function addTags(typed) {
  if (!typed.length) return;
  const [first] = await post("tags/add", { names: typed });
  await refresh();
  go(tagLink(first));
  const bare = (name) => keyOf(name).replaceAll(" ", "");
  if (bare(first) !== bare(typed[0])) toast(`${typed[0].trim()} is now called ${first}.`);
}

export function tagTools(name) {
  return [
    iconButton("edit", `Rename or describe ${name}`, () => edit(name)),
    iconButton("merge", `Merge ${name} into another tag`, () => merge(name)),
    iconButton("delete", `Delete ${name}`, () => remove(name)),
  ];
}

const field = (label, control, hint) => h("label.field", {}, label, control, hint && h("small", {}, hint));

/** If the tag that changed is on the screen, follow it. */
async function changed(name, link, message) {
  await refresh();
  if (current().tag === name) go(link);
  toast(message);
}

function edit(name) {
  const input = h("input", { value: name, required: true, dir: "auto" });
  const description = h("input", { value: tagNamed(name).description, dir: "auto" });
  const advice = "Matched in place of the name, such as “a grey wading bird with a long neck”.";
  ask({
    title: `Rename ${name}`,
    fields: [
      field("Name", input, "Write animal|bird to put one tag below another."),
      store.pulse.reads_text && field("Description", description, advice),
    ],
    action: "Save",
    async submit() {
      const now = await post("tags/edit", { tag: name, name: input.value, description: description.value });
      await changed(name, tagLink(now), now === name ? `Saved ${name}.` : `Renamed ${name} to ${now}.`);
    },
  });
  input.select();
}

function merge(name) {
  const others = store.tags.filter((tag) => tag.name !== name);
  if (!others.length) return toast("There is no other tag to merge it into.");
  const select = h("select", {}, others.map((tag) => h("option", { value: tag.name }, tag.name)));
  ask({
    title: `Merge ${name}`,
    fields: field("Into", select, "Its answers move there, but not its noes to a tag above it. A yes to either stays a yes. This cannot be undone."),
    action: "Merge",
    async submit() {
      const into = await post("tags/merge", { tag: name, into: select.value });
      await changed(name, tagLink(into), `Merged ${name} into ${into}.`);
    },
  });
}

function remove(name) {
  const { yes, no } = tagNamed(name);
  const below = store.tags.filter((tag) => tag.name.startsWith(`${name}|`)).length;
  ask({
    title: `Delete ${name}?`,
    fields: h("p", {},
      below > 0 && `The ${count(below, "tag")} below it go too. `,
      `It has ${count(yes + no, "answer")}. Answers are kept, and come back if you add the tag again.`,
    ),
    action: "Delete",
    kind: "danger",
    async submit() {
      await post("tags/delete", { tag: name });
      await changed(name, linkTo({ view: "overview" }), `Deleted ${name}.`);
    },
  });
}
