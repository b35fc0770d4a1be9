// A starter bot. Improve choose(). Stdout is for replies only: log with console.error().
const readline = require("node:readline");

// Returns one of the strings in `legal`, within `timeMs`. `view` is the position as `seat` sees it,
// and `events` is what has happened since the last message.
function choose(view, legal, seat, events, timeMs) {
  return legal[Math.floor(legal.length / 2)];
}

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const message = JSON.parse(line);
  if (!("id" in message)) return;
  const reply = { id: message.id };
  if (message.type === "act") {
    reply.action = choose(message.view, message.legal, message.seat, message.events, message.time_ms);
  }
  console.log(JSON.stringify(reply));
});
