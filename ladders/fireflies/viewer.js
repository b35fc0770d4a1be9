// Draws the meadow by night. The ground is painted once; light and darkness are laid over it in each frame.
"use strict";

(() => {
  const { element } = referee;
  const canvas = Object.assign(element("canvas", ""), { role: "img" });
  const header = element("header", "");
  const ink = canvas.getContext("2d");
  const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
  const TAU = 2 * Math.PI;
  const TRAIL = 3;
  let cell = 0; // in the canvas's pixels
  let ground = null;
  let darkness = null;
  const glows = new Map();
  let animation = 0;
  let latest = null;

  // The same for a cell every time, so that the grass does not flicker.
  const scatter = (x, y, salt) => Math.abs(Math.sin(x * 127.1 + y * 311.7 + salt * 74.7) * 43758.5) % 1;
  const middle = (place) => (place + 0.5) * cell;
  const sheet = (width, height) => Object.assign(document.createElement("canvas"), { width, height });

  function disc(pen, x, y, radius, colour) {
    pen.fillStyle = colour;
    pen.beginPath();
    pen.arc(x, y, radius, 0, TAU);
    pen.fill();
  }

  function paintGround(rows) {
    const made = sheet(canvas.width, canvas.height);
    const pen = made.getContext("2d");
    const cells = rows.flatMap((row, y) => [...row].map((mark, x) => ({ x, y, mark })));
    const sky = pen.createLinearGradient(0, 0, made.width, made.height);
    ["#10263a", "#0e2a30", "#121f3a"].forEach((colour, at) => sky.addColorStop(at / 2, colour));
    pen.fillStyle = sky;
    pen.fillRect(0, 0, made.width, made.height);
    pen.lineCap = "round";
    pen.lineWidth = Math.max(1, cell / 22);
    for (const { x, y } of cells) {
      pen.fillStyle = `rgb(150 210 200 / ${(x + y) % 2 ? 0.018 : 0})`;
      pen.fillRect(x * cell, y * cell, cell, cell);
      if (scatter(x, y, 1) > 0.4) continue;
      const [rootX, rootY] = [(x + 0.2 + 0.6 * scatter(x, y, 2)) * cell, (y + 0.5 + 0.4 * scatter(x, y, 3)) * cell];
      pen.strokeStyle = "#4f9c8a40";
      pen.beginPath();
      for (const lean of [-0.13, 0.01, 0.14]) {
        pen.moveTo(rootX, rootY);
        pen.quadraticCurveTo(rootX, rootY - cell * 0.16, rootX + lean * cell, rootY - cell * (0.3 - Math.abs(lean) / 2));
      }
      pen.stroke();
    }
    // A thicket is layers of leaves: its shadow, its body, and the moonlight on top.
    const thickets = cells.filter(({ mark }) => mark === "#");
    for (const [colour, radius, drop] of [["#030810", 0.4, 0.1], ["#123a36", 0.35, 0], ["#1b5145", 0.23, -0.07], ["#2c705766", 0.11, -0.14]]) {
      for (const { x, y } of thickets) {
        for (let leaf = 0; leaf < 4; leaf++) {
          const across = (leaf % 2 ? 0.2 : -0.2) + 0.2 * (scatter(x, y, leaf) - 0.5);
          const down = (leaf < 2 ? 0.2 : -0.2) + 0.2 * (scatter(y, x, leaf) - 0.5);
          disc(pen, middle(x + across + drop / 2), middle(y + down + drop), cell * radius * (0.8 + 0.4 * scatter(x, y, leaf + 9)), colour);
        }
      }
    }
    return made;
  }

  function glow(colour, x, y, radius, strength) {
    if (!glows.has(colour)) {
      const made = sheet(128, 128);
      const pen = made.getContext("2d");
      const fade = pen.createRadialGradient(64, 64, 0, 64, 64, 64);
      for (const [at, alpha] of [[0, "ff"], [0.15, "99"], [0.4, "38"], [0.7, "0e"], [1, "00"]]) fade.addColorStop(at, colour + alpha);
      pen.fillStyle = fade;
      pen.fillRect(0, 0, 128, 128);
      glows.set(colour, made);
    }
    ink.globalAlpha = strength;
    ink.drawImage(glows.get(colour), middle(x) - radius * cell, middle(y) - radius * cell, 2 * radius * cell, 2 * radius * cell);
    ink.globalAlpha = 1;
  }

  function ring(x, y, radius, colour, width, share = 1) {
    ink.strokeStyle = colour;
    ink.lineWidth = cell * width;
    ink.beginPath();
    ink.arc(middle(x), middle(y), cell * radius, -TAU / 4, TAU * (share - 0.25));
    ink.stroke();
  }

  function lantern(x, y, colour, share) {
    const box = (left, top, width, height, round, fill) => {
      ink.fillStyle = fill;
      ink.beginPath();
      ink.roundRect(middle(x + left), middle(y + top), cell * width, cell * height, cell * round);
      ink.fill();
    };
    box(-0.18, -0.42, 0.36, 0.84, 0.05, colour ? "#2b2230" : "#56637d");
    box(-0.33, -0.32, 0.66, 0.64, 0.27, colour ?? "#3b4761");
    box(-0.14, -0.27, 0.28, 0.54, 0.14, colour ? "#fffbe9d0" : "#4a5874");
    if (colour) ring(x, y, 0.68, `${colour}90`, 0.06, share);
  }

  function nest(x, y, colour) {
    disc(ink, middle(x), middle(y), cell * 0.62, "#050a12");
    [0.62, 0.42, 0.22].forEach((radius, at) => ring(x, y, radius, colour + ["c0", "70", "48"][at], 0.09));
  }

  // Whether a cell is in the chosen seat's sight.
  function sightOf({ swarms, lanterns, sight }, seat) {
    if (seat === null) return () => true;
    const eyes = [...swarms[seat].map(([, x, y]) => [x, y]), ...lanterns.filter((one) => one[2] === seat)];
    return (x, y) => eyes.some(([far, down]) => (x - far) ** 2 + (y - down) ** 2 <= sight ** 2);
  }

  // One pixel for each cell. Stretching it softens the edge.
  function darken(rows, sees) {
    const pen = darkness.getContext("2d");
    pen.clearRect(0, 0, darkness.width, darkness.height);
    pen.fillStyle = "#02040ac8";
    rows.forEach((row, y) => [...row].forEach((_, x) => sees(x, y) || pen.fillRect(x, y, 1, 1)));
  }

  // Each firefly in sight with its last few cells, the present one first.
  function flights(frame, { frames, index }, sees) {
    const earlier = frames.slice(Math.max(0, index - TRAIL), index).reverse();
    return frame.board.swarms.flatMap((swarm, seat) => {
      const trails = earlier.map(({ board }) => new Map(board.swarms[seat].map(([id, x, y]) => [id, [x, y]])));
      return swarm
        .filter(([, x, y]) => sees(x, y))
        .map(([id, x, y]) => ({ seat, id, path: [[x, y], ...trails.map((cells) => cells.get(id)).filter((at) => at && sees(...at))] }));
    });
  }

  // `done` runs from 0 to 1 while the fireflies fly from their last cells to these.
  function paint({ board, round }, { colours, seat: eye }, sees, fliers, done) {
    ink.globalCompositeOperation = "source-over";
    ink.drawImage(ground, 0, 0);
    const lanterns = board.lanterns.map(([x, y, seat, left]) => [x, y, sees(x, y) ? colours[seat] : undefined, left / board.burn]);
    ink.globalCompositeOperation = "lighter";
    for (const [x, y, colour, share] of lanterns) if (colour) glow(colour, x, y, 3 + 1.8 * share, 0.25 + 0.3 * share);
    ink.globalCompositeOperation = "source-over";
    board.map.forEach((row, y) => [...row.matchAll(/\d/g)].forEach((found) => nest(found.index, y, colours[found[0]])));
    if (eye !== null) ink.drawImage(darkness, 0, 0, canvas.width, canvas.height);
    for (const one of lanterns) lantern(...one);

    ink.globalCompositeOperation = "lighter";
    for (const { seat, id, path } of fliers) {
      const at = (back) => {
        const [to, from] = [Math.floor(back), Math.floor(back) + 1].map((step) => path[Math.min(step, path.length - 1)]);
        const sway = (round - back) * 0.9 + id * 2.4;
        return to.map((end, axis) => end + (from[axis] - end) * (back % 1) + 0.09 * Math.sin(sway + axis * 1.9));
      };
      for (let back = 0.25; back < TRAIL - 1; back += 0.25) {
        ink.globalAlpha = 0.4 * (1 - back / (TRAIL - 1));
        disc(ink, ...at(1 - done + back).map(middle), cell * 0.07, colours[seat]);
      }
      const [x, y] = at(1 - done);
      glow(colours[seat], x, y, 1.05, 0.72 + 0.22 * Math.sin((round + done) * 0.7 + id));
      disc(ink, middle(x), middle(y), cell * 0.15, colours[seat]);
      disc(ink, middle(x), middle(y), cell * 0.075, "#ffffffb0");
    }
    for (const [seat, , x, y] of board.fallen) {
      if (seat !== eye && !sees(x, y)) continue;
      glow("#ffffff", x, y, 1.1, 0.9 - 0.6 * done);
      for (let spark = 0; spark < 8; spark++) {
        const [angle, far] = [(spark * TAU) / 8, 0.15 + 0.5 * done];
        disc(ink, middle(x + far * Math.cos(angle)), middle(y + far * Math.sin(angle)), cell * 0.055, colours[seat]);
      }
    }
  }

  // As large as fits with the controls still on the screen.
  function fit(rows) {
    const [columns, lines] = [rows[0].length, rows.length];
    const side = Math.min(header.clientWidth / columns, Math.max(innerHeight - 350, 340) / lines);
    canvas.style.width = `${side * columns}px`;
    if (Math.ceil(side * devicePixelRatio) === cell) return;
    cell = Math.ceil(side * devicePixelRatio);
    Object.assign(canvas, { width: cell * columns, height: cell * lines });
    [ground, darkness] = [paintGround(rows), sheet(columns, lines)];
  }

  function tally({ swarms, lanterns }, seat, colour) {
    const counts = [swarms[seat].length, lanterns.filter((one) => one[2] === seat).length].map((count) => element("b", "", count));
    for (const count of counts) count.style.color = colour;
    return element("span", "swarm", counts[0], " fireflies ", counts[1], " lanterns");
  }

  function draw(place, frame, show) {
    const { board } = frame;
    latest = [place, frame, { ...show, before: undefined }];
    if (!canvas.isConnected) place.replaceChildren(header, canvas);
    header.replaceChildren(
      element("h2", "", `Turn ${frame.round} `, element("small", "", `of ${board.turns}`)),
      ...show.colours.flatMap((colour, seat) => (show.seat === null || show.seat === seat ? [tally(board, seat, colour)] : [])),
    );
    canvas.ariaLabel = `The meadow at turn ${frame.round}`;
    fit(board.map);
    const sees = sightOf(board, show.seat);
    const fliers = flights(frame, show, sees);
    const began = performance.now();
    darken(board.map, sees);
    cancelAnimationFrame(animation);
    (function step() {
      const done = show.before && !still ? Math.min(1, (performance.now() - began) / show.stepMs) : 1;
      paint(frame, show, sees, fliers, done);
      if (done < 1) animation = requestAnimationFrame(step);
    })();
  }

  addEventListener("resize", () => latest && draw(...latest));
  referee.viewer({ draw, stepMs: 140 });
})();
