// Justified rows: every picture keeps its shape, and every row is as wide as the next.

const GAP = 8;
const NARROWEST = 0.5;
const WIDEST = 2.4;

export const aspectOf = (card) => Math.min(Math.max(card.width / card.height, NARROWEST), WIDEST);

const sum = (values) => values.reduce((total, value) => total + value, 0);
const heightOf = (row, width) => (width - GAP * (row.length - 1)) / sum(row);

/** Rows of about `target` height, as many as it takes. Adding pictures moves only the last row. */
export function flow(aspects, width, target) {
  const rows = [[]];
  for (const aspect of aspects) {
    const row = rows.at(-1);
    const miss = (some) => Math.abs(heightOf(some, width) - target);
    if (row.length && miss([...row, aspect]) > miss(row)) rows.push([aspect]);
    else row.push(aspect);
  }
  const limit = (row) => (row === rows.at(-1) ? target : Infinity);
  return place(rows, rows.map((row) => Math.min(heightOf(row, width), limit(row))), 0);
}

/** All the pictures, as large as fits without scrolling, in rows no taller than `tallest`. */
export function fit(aspects, width, height, tallest) {
  let best = { boxes: [], height: 0, covered: -1 };
  for (let count = 1; count <= Math.min(aspects.length, 14); count++) {
    const rows = balanced(aspects, count);
    const total = (wide) => sum(rows.map((row) => Math.min(heightOf(row, wide), tallest)));
    const room = height - GAP * (rows.length - 1);
    let wide = width;
    while (total(wide) > room && wide > 0) wide -= 2;
    const heights = rows.map((row) => Math.min(Math.max(heightOf(row, wide), 0), tallest));
    const laid = place(rows, heights, (width - wide) / 2);
    const covered = sum(laid.boxes.map((box) => box.width * box.height)) / (width * height);
    if (covered > best.covered + 0.001) best = { ...laid, covered };
  }
  return best;
}

/** Split into rows whose pictures add up to about the same width. */
function balanced(aspects, count) {
  const rows = Array.from({ length: count }, () => []);
  const share = sum(aspects) / count;
  let reached = 0;
  for (const aspect of aspects) {
    rows[Math.floor((reached + aspect / 2) / share)].push(aspect);
    reached += aspect;
  }
  return rows.filter((row) => row.length);
}

function place(rows, heights, left) {
  const boxes = [];
  let y = 0;
  rows.forEach((aspects, row) => {
    let x = left;
    for (const aspect of aspects) {
      const width = aspect * heights[row];
      boxes.push({ row, x, y, width, height: heights[row] });
      x += width + GAP;
    }
    y += heights[row] + GAP;
  });
  return { boxes, height: y };
}
