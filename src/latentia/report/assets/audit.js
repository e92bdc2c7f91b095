// A VAE's figures on one scale, with the valid and the invalid ones in panels of their own.
"use strict";

const LONGEST = Math.max(1, ...DATA.figures.map((figure) => figure.perplexity ?? 0));

for (const [id, valid, ink] of [["valid", true, "good"], ["invalid", false, "bad"]]) {
  const figures = DATA.figures.filter((figure) => figure.valid === valid);
  byId(id).parentNode.hidden = !figures.length;
  if (!figures.length) continue;
  draw(id, [{
    type: "bar",
    orientation: "h",
    x: figures.map((figure) => figure.perplexity),
    y: figures.map((_, n) => n),
    width: 0.36,
    hoverinfo: "skip",
    marker: { color: colour(ink), pattern: valid ? {} : { shape: "/", fgcolor: colour(ink), bgcolor: colour("card") } },
  }], {
    height: 46 + 46 * figures.length,
    margin: { l: 8, r: 8, t: 4, b: 42 },
    xaxis: axis("Perplexity", { range: [0, 1.04 * LONGEST], automargin: false }),
    yaxis: { visible: false, fixedrange: true, range: [figures.length - 0.7, -0.7] },
    annotations: figures.map((figure, n) => ({
      x: 0, y: n - 0.42, xanchor: "left", showarrow: false, font: { color: colour("ink") },
      text: `${label(figure.label)}: <b>${label(figure.text)}</b>`,
    })),
  });
}
