// Colours that stay apart on both the light and the dark page.

const COLOURS = [
  "#3d7fd9", "#ef8a17", "#2fa34f", "#dc3f45", "#9565d0", "#14b1c4", "#e267b4", "#a8a81c", "#9c6644", "#5fc9a0",
  "#5558c8", "#e9bb1f", "#86bf3e", "#f08775", "#c23a86", "#7db4ee", "#c9a0e8", "#1d7f7a", "#c7a06b", "#64769b",
];

/** The colour at a place in a list. A negative place is for what has no colour. */
export const colourAt = (place) => (place < 0 ? "#a5a5ad" : COLOURS[place % COLOURS.length]);
