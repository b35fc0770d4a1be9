// Draws one frame. Every fact comes from the frame, and all text goes in as text.
"use strict";

const boards = (() => {
  function element(tag, classes, ...children) {
    const made = document.createElement(tag);
    if (classes) made.className = classes;
    made.append(...children.filter((child) => child !== null && child !== false));
    return made;
  }

  function shape(tag, attributes, ...children) {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  const icon = (kind, label = kind) =>
    shape("svg", { role: "img" }, shape("title", {}, label), shape("use", { href: `#${kind}` }));
  const caption = (text) => element("div", "caption", text);
  const tag = (text, tone = "") => element("span", `tag ${tone}`, text);
  const card = (text, look = "") => element("span", `card ${look}`, text);
  const times = (count, make) => Array.from({ length: count }, make);
  const story = (lines) => element("div", "story", ...lines.map((line) => element("p", "", line)));

  function ending({ names, ranks }) {
    const first = names.filter((_, seat) => ranks[seat] === 1);
    return first.length === 1 ? `${first[0]} wins.` : `${first.join(" and ")} share first place.`;
  }

  function who(game, frame, seat, ...tags) {
    const rank = game.ranks[seat];
    return element(
      "div", "who",
      element("bdi", "", game.names[seat]),
      frame.out.includes(seat) && tag("forfeited", "bad"),
      ...(frame.stage === "end" ? [tag(`rank ${rank}`, rank === 1 ? "good" : "")] : tags),
    );
  }

  const points = (score) => element("div", "score", element("b", "", score), " pts");

  function meter(total, need, alive) {
    const mark = 70;
    const bar = (width, look) => shape("rect", { class: look, width: `${width}%`, y: 4, height: 10, rx: 5 });
    return shape(
      "svg", { class: "meter", "aria-hidden": true },
      bar(100, ""),
      bar(Math.min(100, (mark * total) / need), alive ? "fed" : "short"),
      shape("line", { x1: `${mark}%`, x2: `${mark}%`, y2: "100%" }),
    );
  }

  function offer(game, { animal, food, need, reveal }) {
    const verdict = reveal ? `Fed ${reveal.total}: it ${reveal.alive ? "lives" : "starves"}` : "The bids are sealed";
    return element(
      "div", "offer",
      element("div", reveal && !reveal.alive ? "animal dead" : "animal", icon(animal), animal),
      element(
        "div", "need",
        caption("Needs"),
        element("div", "sum", card(food), `× ${game.names.length} =`, element("strong", "", need)),
        meter(reveal ? reveal.total : 0, need, reveal?.alive),
        element("div", "verdict", verdict),
      ),
    );
  }

  function stage(game, frame) {
    const over = frame.stage === "end";
    const active = `${game.names[frame.active]} is active.`;
    const closing = { end: [ending(game)], bid: [active] }[frame.stage] ?? [];
    return element(
      "div", "stage",
      element(
        "header", "",
        element("h2", "", over ? "Game over" : `Round ${frame.round}`),
        caption(`${frame.animals_left} more in the pile`),
      ),
      !over && offer(game, frame),
      story([...frame.lines, ...closing]),
      element("div", "discards", caption("Played since the deal"), element("div", "", frame.discards.join(" ") || "None")),
    );
  }

  function bid({ stage, reveal }, seat, moving) {
    if (!reveal) return element("div", "bid", card("", stage === "end" ? "gone" : "back"), caption(""));
    const note = reveal.seat === seat ? (reveal.alive ? "highest" : "lowest") : "";
    const look = moving && stage === "reveal" ? "turning" : "";
    return element("div", "bid", card(reveal.bids[seat], look), caption(note));
  }

  function hand({ hands, reveal }, seat, open) {
    const played = reveal ? hands[seat].indexOf(reveal.bids[seat]) : -1;
    if (!open) {
      // A gap among sorted cards would give away how many are lower.
      return element("div", "hand", ...times(hands[seat].length - (reveal ? 1 : 0), () => card("", "back")));
    }
    return element("div", "hand", ...hands[seat].map((value, at) => card(value, at === played ? "gone" : "")));
  }

  function herd(frame, seat, before) {
    const { meal } = frame;
    const group = (kind, label, count, earlier, eaten) => {
      const icons = times(count, () => icon(kind, label));
      if (count > earlier) icons.at(-1).classList.add("arrived");
      return eaten ? [...icons, element("span", "eaten", icon(kind, `eaten ${label}`))] : icons;
    };
    const living = Object.entries(frame.savannas[seat]).flatMap(([kind, count]) =>
      group(kind, kind, count, before?.savannas[seat][kind], meal?.victim === seat && meal.animal === kind),
    );
    const scavenged = meal?.type === "scavenge" && meal.seat === seat;
    const dead = group("grave", "dead animal", frame.graveyards[seat], before?.graveyards[seat], scavenged);
    return element(
      "div", "herd",
      element("div", "pen savanna", caption("Savanna"), ...living),
      element("div", "pen graveyard", caption("Graveyard"), ...dead),
    );
  }

  function tie({ reveal }, seat) {
    if (!reveal?.tied.includes(seat)) return null;
    if (reveal.seat !== seat) return tag("tied");
    return reveal.alive ? tag("won the tie", "good") : tag("lost the tie", "bad");
  }

  // `eye` is the seat whose view is shown, or null. `before` is the frame just left by one step forward.
  function savanna(game, frame, eye, before) {
    const seats = game.names.map((_, seat) =>
      element(
        "div", `seat ${frame.reveal?.seat === seat ? "taker" : ""} ${frame.out.includes(seat) ? "out" : ""}`,
        who(game, frame, seat, frame.active === seat && tag("active"), tie(frame, seat)),
        points(frame.scores[seat]),
        bid(frame, seat, Boolean(before)),
        hand(frame, seat, eye === null || eye === seat),
        herd(frame, seat, before),
      ),
    );
    return [stage(game, frame), element("div", seats.length > 2 ? "seats" : "seats few", ...seats)];
  }

  function plain(game, frame, eye) {
    const over = frame.stage === "end";
    const seats = [...game.names.keys()].filter((seat) => eye === null || eye === seat).map((seat) =>
      element(
        "div", "seat",
        who(game, frame, seat, frame.moves[seat] !== null && tag(`played ${frame.moves[seat]}`)),
        over && points(game.scores[seat]),
        element("pre", "", frame.views[seat]),
        ...frame.events[seat].map((line) => element("p", "", line)),
      ),
    );
    const title = element("h2", "", over ? "Game over" : `Step ${frame.round}`);
    const lines = over ? [...frame.lines, ending(game)] : frame.lines;
    return [element("div", "stage", title, lines.length > 0 && story(lines)), element("div", "seats", ...seats)];
  }

  // A link for each round. Those still to come give nothing away.
  function savannaRounds(frames, shown, address) {
    const reached = new Map();
    frames.forEach((frame, at) => {
      if (frame.stage !== "end") reached.set(frame.round, at <= shown ? frame : reached.get(frame.round));
    });
    return [...reached].map(([round, frame]) => {
      const dead = frame?.reveal && !frame.reveal.alive;
      const picture = frame ? icon(dead ? "grave" : frame.animal, `${dead ? "dead " : ""}${frame.animal}`) : null;
      const link = element("a", "", picture, round);
      link.href = address(round);
      if (round === frames[shown].round) link.setAttribute("aria-current", "step");
      return link;
    });
  }

  return { savanna: { draw: savanna, rounds: savannaRounds }, plain: { draw: plain, rounds: () => [] } };
})();
