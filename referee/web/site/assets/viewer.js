// Moves through a replay's frames. The address keeps the place: #round=7&step=1&seat=0
"use strict";

document.addEventListener("DOMContentLoaded", async () => {
  const COLOURS = ["#ffc24b", "#5ad7ff", "#ff85c8", "#a3ef6f", "#b79cff", "#ff8f66", "#66f0cb", "#e8e8e8"];
  const byId = (id) => document.getElementById(id);
  const { names, scores, ranks, frames: packed } = JSON.parse(byId("replay").textContent);
  const game = { names, ranks, colours: names.map((_, seat) => COLOURS[seat % COLOURS.length]) };
  const { panels } = referee;
  const { draw, split = (step) => [step], stepMs = 1300 } = referee.drawing ?? { draw: panels.plain };
  const [scrub, seat, speed, play] = ["scrub", "seat", "speed", "play"].map(byId);
  const shapes = { Play: play.querySelector("path").getAttribute("d"), Pause: "M3 2h4v12H3zm6 0h4v12H9z" };

  // The format is described in patches.py. What a patch leaves alone is shared with the frame before.
  function patched(old, patch) {
    if (Array.isArray(patch)) {
      return patch.length === 1 ? patch[0] : old.slice(0, patch[0]) + patch[1] + old.slice(old.length - patch[2]);
    }
    if (Array.isArray(old)) return old.map((item, at) => (at in patch ? patched(item, patch[at]) : item));
    const entries = new Map(Object.entries(old));
    for (const [key, inner] of Object.entries(patch)) {
      if (Array.isArray(inner) && !inner.length) entries.delete(key);
      else entries.set(key, patched(entries.get(key), inner));
    }
    return Object.fromEntries(entries);
  }

  function ending() {
    const first = names.filter((_, seat) => ranks[seat] === 1);
    return first.length === 1 ? `${first[0]} wins.` : `${first.join(" and ")} share first place.`;
  }

  async function unpack() {
    const bytes = Uint8Array.from(atob(packed), (char) => char.charCodeAt(0));
    const lines = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).text();
    const made = [];
    let step = {};
    for (const line of lines.trimEnd().split("\n")) {
      step = patched(step, JSON.parse(line));
      made.push(...split(step.over ? { ...step, scores, lines: [...step.lines, ending()] } : step, made.at(-1), game));
    }
    return made;
  }

  const frames = await unpack();
  const last = frames.length - 1;
  const mark = panels.chart(byId("chart"), frames, game.colours, go);
  const startOf = (round) => frames.findIndex((frame) => frame.round === round);

  let shown = 0;
  let timer = null;
  let addressTimer = null;
  // In a show, the game's viewer is not told what is to come, and the show keeps the place and sets the pace.
  const staged = "staged" in document.body.dataset;
  let haste = 1;
  const stepTime = () => (stepMs * Number(speed.value)) / haste;

  function address(round, step = 0) {
    return `#round=${round}${step ? `&step=${step}` : ""}${seat.value ? `&seat=${seat.value}` : ""}`;
  }

  function show(wanted) {
    const at = Math.max(0, Math.min(last, wanted));
    const frame = frames[at];
    const before = at === shown + 1 ? frames[shown] : undefined;
    const view = {
      ...game, frames, before, index: at, link: address, footer: byId("footer"),
      seat: seat.value ? Number(seat.value) : null, stepMs: stepTime(),
      ...(staged && at < last ? { frames: frames.slice(0, at + 1), ranks: ranks.map(() => 1) } : {}),
    };
    shown = at;
    try {
      draw(byId("board"), frame, view);
    } catch (error) {
      byId("board").textContent = `The game's viewer.js failed: ${error}`;
      reportError(error);
    }
    mark(at);
    byId("legend").replaceChildren(...panels.legend(frame, view));
    byId("notes").replaceChildren(...panels.notes(frame, view));
    byId("lines").textContent = frame.lines.join(" ");
    byId("narrator").textContent = (byId("board").querySelector(".story") ?? byId("lines")).textContent;
    scrub.value = at;
    scrub.setAttribute("aria-valuetext", byId("board").querySelector("h2")?.textContent ?? `Step ${frame.round}`);
    for (const id of ["first", "back"]) byId(id).setAttribute("aria-disabled", at === 0);
    for (const id of ["next", "last"]) byId(id).setAttribute("aria-disabled", at === last);
    byId("link").href = address(frame.round, at - startOf(frame.round));
    document.dispatchEvent(new CustomEvent("frame", { detail: { at, over: at === last } }));
  }

  // Browsers refuse a flood of changes to the address, which scrubbing would make.
  function remember() {
    clearTimeout(addressTimer);
    if (!staged) addressTimer = setTimeout(() => history.replaceState(null, "", byId("link").href), 150);
  }

  function setPlaying(playing) {
    clearInterval(timer);
    timer = playing ? setInterval(tick, stepTime()) : null;
    const label = playing ? "Pause" : "Play";
    play.title = label;
    play.setAttribute("aria-label", label);
    play.querySelector("path").setAttribute("d", shapes[label]);
  }

  function tick() {
    show(shown + 1);
    remember();
    if (shown === last) setPlaying(false);
  }

  function go(at) {
    setPlaying(false);
    show(at);
    remember();
  }

  function togglePlay() {
    if (timer !== null) return setPlaying(false);
    show(shown === last ? 0 : shown + 1);
    remember();
    setPlaying(shown < last);
  }

  function changeView() {
    show(shown);
    remember();
  }

  function nextView() {
    seat.selectedIndex = (seat.selectedIndex + 1) % seat.length;
    changeView();
  }

  // To the next round or the last. Where every frame is a round, that would be no faster than a step.
  function leap(direction) {
    if (!referee.drawing?.split) return go(shown + 10 * direction);
    if (direction < 0) return go(startOf(frames[Math.max(0, shown - 1)].round));
    const at = frames.findIndex((frame) => frame.round > frames[shown].round);
    go(at < 0 ? last : at);
  }

  function followAddress() {
    const asked = new URLSearchParams(location.hash.slice(1));
    const number = (key) => Math.max(0, parseInt(asked.get(key), 10) || 0);
    if (location.hash === "#content") return show(shown);
    clearTimeout(addressTimer);
    setPlaying(false);
    seat.selectedIndex = asked.has("seat") && number("seat") < game.names.length ? number("seat") + 1 : 0;
    const start = startOf(number("round"));
    show(start < 0 ? last : start + number("step"));
  }

  const buttons = {
    first: () => go(0),
    back: () => go(shown - 1),
    play: togglePlay,
    next: () => go(shown + 1),
    last: () => go(last),
  };
  const keys = {
    Home: buttons.first,
    ArrowLeft: (shift) => (shift ? leap(-1) : go(shown - 1)),
    " ": togglePlay,
    ArrowRight: (shift) => (shift ? leap(1) : go(shown + 1)),
    End: buttons.last,
    v: nextView,
    V: nextView,
  };

  for (const [id, act] of Object.entries(buttons)) byId(id).addEventListener("click", act);
  scrub.addEventListener("input", () => go(Number(scrub.value)));
  seat.addEventListener("change", changeView);
  speed.addEventListener("change", () => setPlaying(timer !== null));
  window.addEventListener("hashchange", followAddress);
  document.addEventListener("keydown", (event) => {
    const ownKeys = event.target.matches(event.key === " " ? "select, button" : "select");
    if (ownKeys || event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(keys, event.key)) return;
    event.preventDefault();
    keys[event.key](event.shiftKey);
  });

  referee.direct = ({ at = shown, playing, speed: times }) => {
    haste = times;
    show(at);
    setPlaying(playing && shown < last);
  };

  scrub.max = last;
  byId("viewer").hidden = false;
  followAddress();
});
