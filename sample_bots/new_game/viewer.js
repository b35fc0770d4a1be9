// Draws what State.board() gives. Put names in as text, never as HTML: contestants choose them.
referee.viewer({
  draw(board, frame, show) {
    const { element } = referee;
    const hills = frame.board.hills.map((worth, hill) => {
      const bars = frame.board.armies.map((army, seat) => {
        const bar = element("div", "bar", army[hill]);
        bar.style.height = `${(100 * army[hill]) / frame.board.troops}%`;
        bar.style.background = show.colours[seat];
        return bar;
      });
      return element("div", "hill", element("div", "bars", ...bars), `Worth ${worth}`);
    });
    const title = frame.round ? `Battle ${frame.round}` : "The first hills";
    board.replaceChildren(element("h2", "title", title), element("div", "hills", ...hills));
  },
});
