// Leads through a season, one scene at a time. The address keeps the place: #scene=12&frame=30&speed=2
// A scene draws only what has happened by then, so nothing on the screen can give a result away.
"use strict";

(() => {
  const { element } = referee;
  const byId = (id) => document.getElementById(id);
  const { contest, title, rows, ties } = JSON.parse(byId("show").textContent);
  const SPEEDS = [0.5, 1, 2, 4, 8];
  const MOST_ROWS = 9;
  const MOST_IN_A_COLUMN = ties.some((tie) => tie.title.startsWith("Losers")) ? 4 : 8;
  const name = (bot, look = "") => element("bdi", look, bot);
  const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 2 });
  const pointsOf = (games) => [0, 1].map((side) => games.reduce((sum, game) => sum + game.points[side], 0));

  // The bracket once `done` ties are decided. A bot appears in a tie when it has played all its earlier ones.
  function bracket(done) {
    const busy = new Set();
    const rounds = new Map();
    const from = ties.length > 16 ? ties[Math.max(done - 1, 0)].round : 0;
    ties.forEach((tie, at) => {
      const over = at < done;
      const points = pointsOf(tie.games);
      // Those that are known come first, since a gap above one would tell that a higher seed is coming.
      const lines = [0, 1].filter((side) => !busy.has(tie.bots[side])).map((side) =>
        element("p", !over ? "" : side === tie.winner ? "won" : "lost", name(tie.bots[side]), over && element("b", "", number(points[side]))),
      );
      if (!over) tie.bots.forEach((bot) => busy.add(bot));
      const tooFar = ties.length > 32 && tie.round > from + 2;
      if (tie.round < from || tooFar || (tie.title === "Second final" && at > done)) return;
      const drawn = element("div", at === done - 1 ? "tie latest" : "tie", ...[...lines, element("p", ""), element("p", "")].slice(0, 2));
      rounds.set(tie.title, [...(rounds.get(tie.title) ?? []), drawn]);
    });
    const side = (lower) =>
      [...rounds].filter(([heading]) => heading.startsWith("Losers") === lower).map(([heading, drawn]) => {
        const column = element("div", "ties", ...drawn);
        column.style.gridTemplateRows = `repeat(${Math.min(drawn.length, MOST_IN_A_COLUMN)}, auto)`;
        return element("section", "round", element("h2", "", heading), column);
      });
    return element("div", "bracket", ...[side(false), side(true)].filter((all) => all.length).map((all) => element("div", "side", ...all)));
  }

  function result(tie) {
    const [winner, loser] = [tie.winner, 1 - tie.winner];
    const points = pointsOf(tie.games).map(number);
    const words = points[0] === points[1] ? `level at ${points[0]}, and the higher seed, against` : `wins ${points[winner]} to ${points[loser]} against`;
    return element("div", "versus", name(tie.bots[winner], "won"), element("p", "", words), name(tie.bots[loser]));
  }

  function podium() {
    const steps = [2, 1, 3].map((rank) => {
      const bots = rows.filter((row) => row.rank === rank).map((row) => name(row.bot));
      const step = element("div", rank === 1 ? "first" : "", ...bots, element("b", "", rank));
      step.style.setProperty("--height", 4.6 - rank);
      return bots.length > 0 && step;
    });
    return element("div", "podium", ...steps);
  }

  const field = () => element("div", "field", ...rows.map((row) => row.bot).sort((one, other) => one.localeCompare(other)).map((bot) => name(bot)));
  const line = (row) => element("p", "", element("b", "", row.rank ?? "–"), name(row.bot), element("b", "", row.figure));
  const scenesOfTie = (tie, at) => [
    { tie, draw: () => element("div", "versus", name(tie.bots[0]), element("p", "", "against"), name(tie.bots[1])) },
    ...tie.games.map((game, count) => ({ tie, game, count })),
    { tie, draw: () => result(tie) },
    { draw: () => bracket(at + 1) },
  ];
  const scenes = [
    { draw: ties.length ? () => bracket(0) : field },
    ...(ties.length
      ? ties.flatMap(scenesOfTie)
      : rows.map((_, at) => ({ draw: () => element("div", "table", ...rows.slice(at, at + MOST_ROWS).map(line)) })).reverse()),
    { draw: podium },
  ];

  let [at, frame, speed, playing, over, started] = [0, 0, 1, false, false, false];
  const direct = (orders) => started && byId("scene").querySelector("iframe").contentWindow.postMessage({ speed, playing, ...orders }, "*");

  function heading() {
    const { tie, game, count } = scenes[at];
    const points = game && pointsOf(tie.games.slice(0, count + Number(over))).map(number);
    const middle = game ? [name(tie.bots[0]), element("b", "", points.join(" – ")), name(tie.bots[1])] : [name(tie?.title ?? title)];
    const aside = game ? `Game ${count + 1}${playing || over ? "" : ", paused"}` : "";
    byId("top").replaceChildren(name(game ? tie.title : contest), element("h1", "", ...middle), element("span", "", aside));
    byId("pace").textContent = `×${speed}`;
  }

  // Browsers refuse a flood of changes to the address, which a quick game would make.
  let remembered = 0;
  function remember(surely) {
    if (!surely && Date.now() - remembered < 400) return;
    remembered = Date.now();
    history.replaceState(null, "", `#scene=${at}&frame=${frame}&speed=${speed}`);
  }

  function fit() {
    const [place, drawn] = [byId("scene"), byId("scene").firstElementChild];
    if (scenes[at].game) return;
    const most = drawn.matches(".bracket") ? 1.8 : 1;
    drawn.style.scale = Math.min(most, (0.95 * place.clientWidth) / drawn.offsetWidth, (0.95 * place.clientHeight) / drawn.offsetHeight);
  }

  function go(wanted, startAt = 0, play = true) {
    [at, frame, playing, over, started] = [Math.max(0, Math.min(scenes.length - 1, wanted)), startAt, play, false, false];
    const { game, draw } = scenes[at];
    byId("scene").replaceChildren(game ? Object.assign(element("iframe", ""), { src: game.page, title: "The game", tabIndex: -1 }) : draw());
    heading();
    fit();
    remember(true);
  }

  function change(orders) {
    ({ speed, playing } = { speed, playing, ...orders });
    direct({});
    heading();
    remember(true);
  }

  function toLastGame() {
    const { tie } = scenes[at];
    const last = scenes.findLastIndex((scene) => scene.game && scene.tie === tie);
    if (last > at) go(last);
  }

  addEventListener("message", ({ source, data }) => {
    if (source !== byId("scene").querySelector("iframe")?.contentWindow) return;
    if (!started) {
      started = true;
      return direct({ at: frame });
    }
    ({ at: frame, over } = data);
    heading();
    remember(over || !playing);
  });

  const onward = () => (scenes[at].game && !over ? direct({ at: Infinity }) : go(at + 1));
  const back = () => go(at - 1);
  const pace = (step) => () => change({ speed: SPEEDS[SPEEDS.indexOf(speed) + step] ?? speed });
  const keys = {
    " ": onward, enter: onward, arrowright: onward, pagedown: onward,
    arrowleft: back, pageup: back, backspace: back,
    arrowup: pace(1), arrowdown: pace(-1),
    p: () => change({ playing: !playing }),
    l: toLastGame,
    f: () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen()),
  };
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    if (event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(keys, key)) return;
    event.preventDefault();
    if (!event.repeat) keys[key](); // a key that is held too long must not run through the results
  });
  addEventListener("click", onward);
  addEventListener("resize", fit);

  const asked = new URLSearchParams(location.hash.slice(1));
  const whole = (key) => Math.max(0, parseInt(asked.get(key), 10) || 0);
  speed = SPEEDS.find((one) => one === Number(asked.get("speed"))) ?? 1;
  go(whole("scene"), whole("frame"), false);
})();
