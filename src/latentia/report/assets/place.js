// The part of the page that is in view, and the tables that are open. A link restores both.
"use strict";

const opened = () => view.get("open").split(" ").filter(Boolean);
for (const details of document.querySelectorAll("details")) {
  const name = details.closest("[id]")?.id;
  if (!name) continue;
  details.addEventListener("toggle", () => view.amend({ open: [...opened().filter((each) => each !== name), ...(details.open ? [name] : [])].join(" ") }));
  view.watch(["open"], () => { details.open = opened().includes(name); });
}

/** The section at the top of the screen, and the percentage of it that is above. Heights differ from screen to screen. */
function placeInView() {
  const boxes = [...document.querySelectorAll("section[id], figure[id], footer[id]")].map((each) => [each.id, each.getBoundingClientRect()]);
  const [nearest] = boxes.filter(([, box]) => box.height && box.bottom > 0).sort(([, a], [, b]) => Math.abs(a.top) - Math.abs(b.top));
  if (!scrollY || !nearest) return "";
  const [id, { top, height }] = nearest;
  return `${id}_${Number((-100 * top / height).toFixed(1))}`;
}

let isRestoring = false;

/** Scroll to the place in the address, once all that stands above it has been drawn. */
async function restorePlace(pending) {
  isRestoring = true;
  await LOADED;
  await Promise.allSettled(pending);
  await new Promise((resolve) => { setTimeout(resolve); }); // tables are filled when they have opened
  const [id, above] = view.get("at").split("_");
  const box = id ? byId(id)?.getBoundingClientRect() : null;
  scrollTo(0, box ? scrollY + box.top + box.height * (Number(above) || 0) / 100 : 0);
  isRestoring = false;
}

history.scrollRestoration = "manual";
if (view.get("at")) restorePlace(view.pending);
addEventListener("scroll", () => isRestoring || view.amend({ at: placeInView() }), { passive: true });
addEventListener("popstate", () => {
  view.timer = clearTimeout(view.timer);
  view.gesture = null;
  restorePlace(view.become(new URLSearchParams(location.hash.slice(1))));
});
