// Draws the garden. Both seats see all of it, so the first seat's view will do.
"use strict";

referee.viewer({
  stepMs: 160,
  draw(place, { board: [{ map, heads }] }, { colours }) {
    const { shape } = referee;
    const cells = map.flatMap((row, y) =>
      [...row].map((mark, x) =>
        shape("rect", { x: x + 0.06, y: y + 0.06, width: 0.88, height: 0.88, rx: 0.2, fill: colours[mark] ?? (mark === "#" ? "#7d8f80" : "#1a3225") }),
      ),
    );
    const snails = heads.map(([x, y], seat) => shape("circle", { cx: x + 0.5, cy: y + 0.5, r: 0.5, fill: colours[seat], stroke: "#fff", "stroke-width": 0.15 }));
    place.replaceChildren(shape("svg", { viewBox: `0 0 ${map[0].length} ${map.length}`, width: "100%", height: 480 }, ...cells, ...snails));
  },
});
