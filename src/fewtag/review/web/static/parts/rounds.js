// When to stop: the agreement with the labels, and the tags that changed, round by round.

import { count, fill, h, number, percent, vector } from "../dom.js";
import { on, store } from "../store.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [520, 150, 40, 500, 16, 124];
const SERIES = [["agreement", "Agreement with your labels"], ["changed", "Other images whose tags changed"]];

export function roundsCard(signal) {
  const element = h("section.card.rounds");
  function draw() {
    const { rounds, last_round: sentences } = store.overview;
    element.hidden = rounds.length < 2;
    if (element.hidden) return;
    const advice = "When few tags change, and no new one turns up, more labels add little. Labelling hard images lowers the agreement, even as the tags get better.";
    fill(element,
      h("div", {}, h("h2", {}, "When to stop"), [...sentences, advice].map((text) => h("p", {}, text))),
      h("figure", {}, curves(rounds), h("figcaption", {}, SERIES.map(([key, name]) => h(`span.${key}`, {}, name)))),
    );
  }
  draw();
  on("tags", draw, signal);
  return element;
}

function curves(rounds) {
  const sizes = rounds.map((round) => round.labelled);
  const [fewest, most] = [Math.min(...sizes), Math.max(...sizes)];
  const x = (labelled) => LEFT + 12 + ((RIGHT - LEFT - 24) * (labelled - fewest)) / (most - fewest || 1);
  const y = (share) => BOTTOM - (BOTTOM - TOP) * share;
  const text = (words, at, height, anchor) => fill(vector("text", { x: at, y: height, "text-anchor": anchor }), words);
  const series = SERIES.map(([key, name]) => {
    const known = rounds.filter((round) => round[key] != null);
    const dot = (round) => fill(vector("circle", { cx: x(round.labelled), cy: y(round[key]), r: 3 }),
      fill(vector("title", {}), `${name} at ${count(round.labelled, "label")}: ${percent(round[key])}`));
    const points = known.map((round) => `${x(round.labelled)},${y(round[key])}`).join(" ");
    return fill(vector("g", { class: key }), vector("polyline", { points }), known.map(dot));
  });
  const label = `${SERIES.map(([, name]) => name).join(", and ")}, from ${number(fewest)} to ${count(most, "label")}`;
  return fill(vector("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label }),
    [0, 0.5, 1].map((share) => [vector("line", { x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) }), text(percent(share), LEFT - 6, y(share) + 4, "end")]),
    fewest < most && text(number(fewest), x(fewest), HEIGHT - 8, "middle"),
    text(count(most, "label"), x(most), HEIGHT - 8, "middle"),
    series,
  );
}
