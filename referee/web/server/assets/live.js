// Behind a proxy, only the browser knows the site's address.
const site = new URL("..", document.currentScript.src).href.replace(/\/$/, "");
for (const command of document.querySelectorAll("pre.command")) {
  command.textContent = command.textContent.replaceAll(" URL", ` ${site}`);
}

// A page that shows results follows them, with no reload. An unchanged page costs the server only a 304.
const PAUSE_MS = 5000;
const main = document.querySelector("main");
let shown = main.innerHTML;

async function refresh() {
  const answer = await fetch(location.href);
  if (!answer.ok) return;
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html").querySelector("main");
  const inUse = main.contains(document.activeElement) || !getSelection().isCollapsed;
  if (!fresh || fresh.innerHTML === shown || inUse) return;
  shown = fresh.innerHTML;
  const scrolled = [...main.querySelectorAll(".scroll")].map((box) => box.scrollLeft);
  const opened = [...main.querySelectorAll("details")].map((box) => box.open);
  main.replaceChildren(...fresh.childNodes);
  main.querySelectorAll(".scroll").forEach((box, at) => (box.scrollLeft = scrolled[at] ?? 0));
  main.querySelectorAll("details").forEach((box, at) => (box.open = opened[at] ?? box.open));
}

async function follow() {
  // The server may be restarting, and then the next try will do.
  if (!document.hidden) await refresh().catch(() => {});
  setTimeout(follow, PAUSE_MS);
}

if ("follow" in main.dataset) setTimeout(follow, PAUSE_MS);
