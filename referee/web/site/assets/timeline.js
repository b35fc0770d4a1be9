// What every game's replay shows around its board: the scores over time, and a contestant's notes.
// Also `referee`, which is all that a game's own viewer.js may use.
"use strict";

const referee = {
  // The game's way of drawing, or else the seats' views as text.
  drawing: null,
  viewer(drawing) {
    referee.drawing = drawing;
  },
  // Children go in as text unless they are elements, and null and false are passed over.
  element(tag, classes, ...children) {
    const made = document.createElement(tag);
    if (classes) made.className = classes;
    made.append(...children.filter((child) => child !== null && child !== false));
    return made;
  },
  shape(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  },
};

referee.panels = (() => {
  const { element, shape } = referee;
  const MOST_POINTS = 600;
  const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  const brief = (value) => asText(value).slice(0, 2000);
  const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });

  function plain(board, frame, show) {
    const seats = [...show.names.keys()].filter((seat) => show.seat === null || show.seat === seat).map((seat) =>
      element(
        "div", "seat",
        element(
          "div", "who",
          element("bdi", "", show.names[seat]),
          frame.moves[seat] !== null && element("span", "tag", `played ${brief(frame.moves[seat])}`),
        ),
        Boolean(frame.views) && element("pre", "", frame.views[seat]),
        ...frame.told[seat].map((line) => element("p", "", line)),
      ),
    );
    const whole = show.seat === null && (frame.board ?? null) !== null ? [element("pre", "", asText(frame.board))] : [];
    board.className = "plain";
    board.replaceChildren(element("h2", "", frame.over ? "Game over" : `Step ${frame.round}`), ...whole, element("div", "seats", ...seats));
  }

  function legend(frame, { names, colours }) {
    return names.map((name, seat) => {
      const dot = element("i", "");
      dot.style.background = colours[seat];
      const score = element("b", "", number(frame.scores[seat]));
      return element("span", frame.out.includes(seat) ? "forfeited" : "", dot, element("bdi", "", name), score);
    });
  }

  // Draws the chart, and gives a function that marks a moment on it. Scores that come only at the end get none.
  function chart(place, frames, colours, seek) {
    const last = frames.length - 1;
    if (frames.slice(0, -1).every((frame) => `${frame.scores}` === `${frames[0].scores}`)) return () => {};
    const every = Math.ceil(frames.length / MOST_POINTS);
    const moments = [...frames.keys()].filter((at) => at % every === 0 || at === last);
    const values = moments.flatMap((at) => frames[at].scores);
    const low = values.reduce((one, other) => Math.min(one, other));
    const span = values.reduce((one, other) => Math.max(one, other)) - low || 1;
    const lines = () =>
      colours.map((stroke, seat) => {
        const points = moments.map((at) => `${at},${100 - (100 * (frames[at].scores[seat] - low)) / span}`);
        return shape("polyline", { stroke, points: points.join(" ") });
      });
    const past = shape("rect", { y: -10, height: 120 });
    const now = shape("line", { y2: 100 });
    const picture = shape(
      "svg", { viewBox: `0 0 ${last} 100`, preserveAspectRatio: "none", role: "img", "aria-label": "The scores over time" },
      shape("clipPath", { id: "past" }, past),
      shape("g", { class: "to-come" }, ...lines()),
      shape("g", { "clip-path": "url(#past)" }, ...lines()),
      now,
    );
    const point = (event) => {
      const { left, width } = picture.getBoundingClientRect();
      seek(Math.round((last * (event.clientX - left)) / width));
    };
    picture.addEventListener("click", point);
    picture.addEventListener("pointermove", (event) => event.buttons && point(event));
    place.append(picture);
    return (at) => {
      past.setAttribute("width", at);
      for (const end of ["x1", "x2"]) now.setAttribute(end, at);
    };
  }

  // How each bot made its move from this position.
  function notes(frame, show) {
    return frame.notes.filter(({ seat }) => show.seat === null || show.seat === seat).map((note) =>
      element(
        "div", "panel",
        element(
          "p", "",
          element("b", "", element("bdi", "", show.names[note.seat])),
          ...(note.move === null ? [] : [" plays ", element("code", "", brief(note.move))]),
          element("span", "muted", ` · ${number(note.used_ms)} ms of ${number(note.allowed_ms)}`),
        ),
        note.note !== "" && element("p", "note", note.note),
        note.stderr !== "" && element("pre", "", note.stderr),
      ),
    );
  }

  return { plain, legend, chart, notes };
})();
