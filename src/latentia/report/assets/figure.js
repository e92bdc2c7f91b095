// A figure: a drawing that fits its width, saves as a picture, and has its numbers as a table.
"use strict";

const FONT = "system-ui, sans-serif";
const LINE = 15; // pixels from one line of a label to the next
const PICTURE_WIDTH = 720;
const DARK = matchMedia("screen and (prefers-color-scheme: dark)");

/** Whether what is being drawn is for a saved picture, which is light and shows nothing of how the page was worked. */
let isForPicture = false;

// Drawings carry their colours as attributes, so that a saved one needs no style sheet.
const palette = remembered((isDark) => remembered((name) => getComputedStyle(isDark ? document.body : byId("light")).getPropertyValue(`--${name}`).trim()));
const colour = (name) => palette(DARK.matches && !isForPicture)(name);

const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `12px ${FONT}` });
const widthOf = remembered((text) => ruler.measureText(text).width);
const widest = (texts) => Math.max(0, extent(texts.map(widthOf))[1]);

/** Break a text into lines that fit, between words where possible. Nothing is cut. */
function wrapped(text, width) {
  const lines = [""];
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`.trim();
    if (widthOf(longer) <= width) lines[lines.length - 1] = longer;
    else if (widthOf(word) <= width) lines.push(word);
    else for (const [n, letter] of [...word].entries()) {
      if (lines.at(-1) && (!n || widthOf(lines.at(-1) + letter) > width)) lines.push("");
      lines[lines.length - 1] += letter;
    }
  }
  return lines;
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  // XML, in which a picture is saved, cannot hold these characters.
  made.append(...children.map((child) => (typeof child === "string" ? child.replace(/[\0-\x08\x0b-\x1f\ufffe\uffff\p{Surrogate}]/gu, "\ufffd") : child)));
  return made;
}

const drawing = (width, height, parts) =>
  shape("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FONT, "font-size": 12, fill: colour("soft") }, ...parts);

/** Lines of text, of which the first has its middle at y. */
const writing = (lines, x, y, more = {}) =>
  shape("text", { y: y + 4, ...more }, ...[lines].flat().map((line, n, all) => shape("tspan", { x, dy: n && LINE }, line + (n < all.length - 1 ? " " : ""))));

/** The drawing on a background, under its title and above its caption. */
function picture(figure) {
  const inner = figure.draw(PICTURE_WIDTH);
  const [width, height] = [inner.width.baseVal.value, inner.height.baseVal.value];
  const title = wrapped(figure.title(), width / 1.4);
  const caption = wrapped(figure.caption(), width);
  const top = 24 + LINE * title.length;
  inner.setAttribute("x", 16);
  inner.setAttribute("y", top);
  return drawing(width + 32, top + height + 24 + LINE * caption.length, [
    shape("rect", { width: "100%", height: "100%", fill: colour("card") }),
    writing(title, 16, 20, { "font-size": 14, "font-weight": 600, fill: colour("ink") }),
    inner,
    writing(caption, 16, top + height + 16),
  ]);
}

async function save(figure, format) {
  isForPicture = true;
  const drawn = picture(figure);
  isForPicture = false;
  const source = new XMLSerializer().serializeToString(drawn);
  let file = new Blob([source], { type: "image/svg+xml" });
  if (format === "png") {
    const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(source)}` });
    await image.decode();
    const [width, height] = [drawn.width.baseVal.value, drawn.height.baseVal.value];
    const scale = Math.min(2, 16000 / Math.max(width, height)); // canvases have a largest size
    const canvas = element("canvas", { width: scale * width, height: scale * height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    file = await new Promise((resolve) => canvas.toBlob(resolve));
  }
  const name = figure.title().toLowerCase().match(/[\p{L}\p{N}]+/gu)?.join("-").slice(0, 60) ?? "chart";
  element("a", { href: URL.createObjectURL(file), download: `${name}.${format}` }).click();
}

function tableOf(title, [headings, ...rows]) {
  const body = element("tbody", {});
  for (const [first, ...rest] of rows) {
    body.append(element("tr", {}, element("th", { scope: "row" }, bdi(first)), ...rest.map((cell) => element("td", {}, bdi(cell)))));
  }
  const head = element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, bdi(heading))));
  return element("table", {}, element("caption", {}, title), element("thead", {}, head), body);
}

/**
 * Bring a `figure` of the template to life, and return the function that shows it afresh.
 * `draw(width)` gives its drawing and `table()` its rows. `show` may stand in for the drawing on the page.
 */
function mount(id, parts) {
  const [plot, numbers, details, caption] = [".plot", ".numbers", "details", "figcaption"].map((part) => byId(id).querySelector(part));
  const heading = byId(`${id}-title`);
  const figure = {
    title: () => heading.textContent,
    caption: () => `${byId(id).querySelector(".basis").textContent}. ${caption.querySelector(".says").textContent}`.replace(/\s+/g, " "),
    show() {
      const drawn = figure.draw(plot.clientWidth);
      drawn.setAttribute("role", "img");
      drawn.setAttribute("aria-label", `${figure.title()}. The table below has the numbers.`);
      plot.replaceChildren(drawn);
    },
    ...parts,
  };
  const fill = () => numbers.replaceChildren(...(details.open ? [tableOf(figure.title(), figure.table())] : []));
  let width = null;
  const refresh = () => {
    figure.show();
    width = plot.offsetWidth;
    fill();
  };
  details.addEventListener("toggle", fill);
  for (const each of byId(id).querySelectorAll("[data-format]")) each.onclick = () => save(figure, each.dataset.format);
  new ResizeObserver(() => width !== null && width !== plot.offsetWidth && requestAnimationFrame(refresh)).observe(plot);
  DARK.addEventListener("change", () => width !== null && refresh());
  return refresh;
}
