// Lets the show drive the viewer. Pages from a disk cannot reach into each other, so they talk by messages.
"use strict";

(() => {
  const viewer = document.getElementById("viewer");
  let tallest = 0;

  // It never grows within a game, so that the picture stays still.
  function fit() {
    tallest = Math.max(tallest, viewer.offsetHeight);
    viewer.style.scale = 0.98 * Math.min(innerWidth / viewer.offsetWidth, innerHeight / tallest);
  }

  document.addEventListener("frame", ({ detail }) => {
    fit();
    parent.postMessage(detail, "*");
  });
  addEventListener("message", ({ source, data }) => source === parent && referee.direct(data));
  addEventListener("resize", fit);
})();
