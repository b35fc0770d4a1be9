// Draws Savanna's table. All text goes in as text, since bots choose their own names.
"use strict";

(() => {
  const { element, shape } = referee;

  function icon(kind, label = kind) {
    const made = element("span", `icon ${kind}`);
    return Object.assign(made, { role: "img", title: label, ariaLabel: label });
  }

  const caption = (text) => element("div", "caption", text);
  const tag = (text, tone = "") => element("span", `tag ${tone}`, text);
  const card = (text, look = "") => element("span", `card ${look}`, text);
  const times = (count, make) => Array.from({ length: count }, make);
  const story = (lines) => element("div", "story", ...lines.map((line) => element("p", "", line)));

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
    return element(
      "div", "stage",
      element(
        "header", "",
        element("h2", "", over ? "Game over" : `Round ${frame.round}`),
        caption(`${frame.animals_left} more in the pile`),
      ),
      !over && offer(game, frame),
      story(frame.stage === "bid" ? [...frame.story, active] : frame.story),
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

  // A link for each round. Those still to come give nothing away.
  function rounds({ frames, index, link }) {
    const reached = new Map();
    frames.forEach((frame, at) => {
      if (frame.stage !== "end") reached.set(frame.round, at <= index ? frame : reached.get(frame.round));
    });
    const links = [...reached].map(([round, frame]) => {
      const dead = frame?.reveal && !frame.reveal.alive;
      const picture = frame ? icon(dead ? "grave" : frame.animal, `${dead ? "dead " : ""}${frame.animal}`) : null;
      const made = Object.assign(element("a", "", picture, round), { href: link(round) });
      if (round === frames[index].round) made.setAttribute("aria-current", "step");
      return made;
    });
    return Object.assign(element("nav", "", ...links), { id: "rounds", ariaLabel: "Rounds" });
  }

  function draw(board, frame, show) {
    const seats = show.names.map((_, seat) =>
      element(
        "div", `seat ${frame.reveal?.seat === seat ? "taker" : ""} ${frame.out.includes(seat) ? "out" : ""}`,
        who(show, frame, seat, frame.active === seat && tag("active"), tie(frame, seat)),
        points(frame.scores[seat]),
        bid(frame, seat, Boolean(show.before)),
        hand(frame, seat, show.seat === null || show.seat === seat),
        herd(frame, seat, show.before),
      ),
    );
    board.replaceChildren(stage(show, frame), element("div", seats.length > 2 ? "seats" : "seats few", ...seats));
    show.footer.replaceChildren(rounds(show));
  }

  function outcome({ bids, alive, seat }) {
    const level = [...bids.keys()].filter((other) => bids[other] === bids[seat]);
    return { bids, alive, seat, total: bids.reduce((sum, one) => sum + one), tied: level.length > 1 ? level : [] };
  }

  // One step of the rules ends a round and opens the next, so it makes two frames.
  function split(step, last, { names }) {
    const events = Object.fromEntries(step.events[0].map((event, at) => [event.type, { ...event, text: step.told[0][at] }]));
    const { savannas, graveyards, scores } = step.board;
    const opens = step.over || step.board.phase === "bid";
    const ended = { ...last, savannas, graveyards, scores, out: step.out, meal: null };
    const eater = step.moves.findIndex((move) => move !== null);
    const frames = [];
    if (events.reveal) {
      const notes = opens ? last.notes : step.notes;
      frames.push({ ...ended, notes, stage: "reveal", reveal: outcome(events.reveal), story: [events.reveal.text] });
    } else if (eater >= 0) {
      const meal = events.hunt ?? events.scavenge ?? null;
      frames.push({ ...ended, stage: "meal", meal, story: [meal?.text ?? `The ${last.animal} of ${names[eater]} does not eat.`] });
    }
    if (opens) {
      const story = events.deal ? [events.deal.text] : [];
      frames.push({ ...step, ...step.board, stage: step.over ? "end" : "bid", story, lines: [] });
    }
    frames[step.over ? frames.length - 1 : 0].story.unshift(...step.lines);
    return frames;
  }

  referee.viewer({ draw, split });
})();
