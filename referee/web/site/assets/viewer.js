// Moves through a replay's frames. The address keeps the place: #round=7&step=1&seat=0
"use strict";

(() => {
  const byId = (id) => document.getElementById(id);
  const game = JSON.parse(byId("replay").textContent);
  const board = boards[game.board];
  const [scrub, seat, speed, play] = ["scrub", "seat", "speed", "play"].map(byId);
  const shapes = { Play: play.querySelector("path").getAttribute("d"), Pause: "M3 2h4v12H3zm6 0h4v12H9z" };

  // Each frame holds only what differs from the one before.
  const frames = [];
  for (const changes of game.frames) frames.push({ ...frames.at(-1), ...changes });
  const last = frames.length - 1;
  const startOf = (round) => frames.findIndex((frame) => frame.round === round);

  let shown = 0;
  let timer = null;
  let addressTimer = null;

  function address(round, step = 0) {
    return `#round=${round}${step ? `&step=${step}` : ""}${seat.value ? `&seat=${seat.value}` : ""}`;
  }

  function show(wanted) {
    const at = Math.max(0, Math.min(last, wanted));
    const frame = frames[at];
    const before = at === shown + 1 ? frames[shown] : undefined;
    const eye = seat.value ? Number(seat.value) : null;
    shown = at;
    byId("board").replaceChildren(...board.draw(game, frame, eye, before));
    byId("rounds").replaceChildren(...board.rounds(frames, at, address));
    byId("narrator").textContent = byId("board").querySelector(".story")?.textContent ?? "";
    scrub.value = at;
    scrub.setAttribute("aria-valuetext", byId("board").querySelector("h2").textContent);
    for (const id of ["first", "back"]) byId(id).setAttribute("aria-disabled", at === 0);
    for (const id of ["next", "last"]) byId(id).setAttribute("aria-disabled", at === last);
    byId("link").href = address(frame.round, at - startOf(frame.round));
  }

  // Browsers refuse a flood of changes to the address, which scrubbing would make.
  function remember() {
    clearTimeout(addressTimer);
    addressTimer = setTimeout(() => history.replaceState(null, "", byId("link").href), 150);
  }

  function setPlaying(playing) {
    clearInterval(timer);
    timer = playing ? setInterval(tick, Number(speed.value)) : null;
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

  function nextRound() {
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
    ArrowLeft: (shift) => go(shift ? startOf(frames[Math.max(0, shown - 1)].round) : shown - 1),
    " ": togglePlay,
    ArrowRight: (shift) => (shift ? nextRound() : go(shown + 1)),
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

  scrub.max = last;
  byId("board").className = game.board;
  byId("viewer").hidden = false;
  followAddress();
})();
