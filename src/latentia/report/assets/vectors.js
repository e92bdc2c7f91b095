// The map of words, and any word's neighbours.
"use strict";

const N_NEIGHBOURS = 12;
const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]/u;

view.pending.push(Promise.all([unpackJson("words"), unpack("vectors")]).then(([words, bytes]) => {
  const { dim, n_carried, n_words, places } = DATA;
  const vectors = new (DATA.bytes === 2 ? Int16Array : Int8Array)(bytes);
  // Arabic and Persian digits have their value in their last four bits.
  const key = (word) => folded(word, DATA.tokenizer).replace(/[٠-٩۰-۹]/g, (digit) => digit.charCodeAt(0) % 16).replace(/\s+/g, "_");
  const keys = remembered(() => words.map(key));
  // The most frequent words say little, so the first view is of a later one.
  const typed = () => view.get("word").trim() || words[Math.floor(places.length / 5)];
  const pick = (n) => view.set({ word: words[n] });
  let [chosen, near] = [-1, []];

  /** The key of a query that is split as text was, without its punctuation or a Turkish name's ending. */
  function split(query) {
    const tokens = key(query).match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}+#]*('[\p{L}\p{M}]+)*/gu) ?? [];
    return tokens.map((token) => (DATA.tokenizer.includes("+tr") ? token.split("'")[0] : token)).join("_");
  }

  /** A word's number, or -1. It takes the steps of Spellings.find. */
  function find(query) {
    const composed = query.trim().normalize("NFC");
    const exact = [query, composed, composed.replace(/\s+/g, "_"), key(composed)].map((word) => words.indexOf(word));
    const found = exact.find((n) => n >= 0) ?? keys().indexOf(key(composed));
    if (found >= 0 || !DATA.splits) return found;
    const wanted = split(unhyphenated(key(composed), DATA.tokenizer));
    const whole = keepsCompounds(DATA.tokenizer) ? keys().findIndex((word) => unhyphenated(word, DATA.tokenizer) === wanted) : -1;
    if (whole >= 0) return whole;
    const parts = split(composed);
    return UNSPACED.test(parts) ? keys().findIndex((word) => word.replaceAll("_", "") === parts.replaceAll("_", "")) : keys().indexOf(parts);
  }

  function product(a, b) {
    let sum = 0;
    for (let n = 0; n < dim; n++) sum += vectors[a * dim + n] * vectors[b * dim + n];
    return sum;
  }

  const lengths = Float64Array.from({ length: n_carried }, (_, n) => Math.sqrt(product(n, n)) || 1);

  function neighboursOf(word) {
    const best = [];
    for (let n = 0; n < n_carried; n++) {
      const cosine = product(word, n) / lengths[word] / lengths[n];
      if (n === word || cosine <= best[N_NEIGHBOURS - 1]?.cosine) continue;
      best.push({ n, cosine });
      best.sort((a, b) => b.cosine - a.cosine).splice(N_NEIGHBOURS);
    }
    return best;
  }

  function remark() {
    if (chosen >= n_carried) return [`${quoted(words[chosen])} is in the model, but too rare for this report. Run latentia show --word for it.`];
    if (chosen >= places.length) return [`${quoted(words[chosen])} is too rare for the map, which marks those of its neighbours that it has.`];
    if (chosen >= 0) return [];
    const start = key(typed());
    // The page cannot take the particles off a Korean noun, so it offers the nouns that the query starts with.
    const isNoun = (word) => DATA.tokenizer.includes("+ko") && start.startsWith(word);
    const alike = [...keys().keys()].filter((n) => keys()[n].startsWith(start) || isNoun(keys()[n]));
    const slips = nearMisses(start, keys());
    const links = [...new Set([...slips.slice(0, 3), ...alike, ...slips])].slice(0, 6).map((n) => button(() => { pick(n); byId("search").focus(); }, bdi(words[n])));
    const among = words.length < n_words ? `the first ${grouped(words.length)} of the model's` : "the model's";
    return [`${quoted(typed())} is not among ${among} ${counted(n_words, "word")}.`, ...(links.length ? [" Did you mean ", ...joined(links, ", "), "?"] : [])];
  }

  const isNear = (n) => !isForPicture && near.some((each) => each.n === n);
  const showMap = mountMap("map", {
    places,
    above: true,
    pick,
    chosen: () => chosen,
    key: () => [{ name: "A word. As many are named as have room.", style: "point", ink: "tint" }],
    look: (n) => (n === chosen && !isForPicture ? { r: 7, ink: "mark", opacity: 1, text: "mark" }
      : isNear(n) ? { r: 4, ink: "mark", opacity: 0.8, text: "ink" } : { r: 2.5, ink: "main", opacity: 0.3, text: "soft" }),
    order: () => new Set([...(isForPicture ? [] : [chosen, ...near.map((each) => each.n)]), ...places.keys()].filter((n) => n in places)),
    names: (n) => [{ text: words[n], gap: isNear(n) ? -1 : 12 }],
    table: () => [["Word", "Across", "Down"], ...places.map((place, n) => [words[n], ...place.map(figureOf)])],
  });

  const rows = () => near.map(({ n, cosine }) => ({ label: words[n], value: cosine, text: cosine.toFixed(2) }));
  const showNeighbours = mount("neighbours", {
    draw: (width) => rowChart({ rows: rows(), x_label: "Cosine", bars: true, most: 1 }, width),
    table: () => [["Word", "Cosine"], ...rows().map((row) => [row.label, row.text])],
    show() {
      const follow = (n) => { pick(n); byId("neighbours-title").focus({ preventScroll: true }); };
      byId("neighbours").querySelector(".plot").replaceChildren(element("ol", { className: "bars" }, ...near.map(({ n, cosine }) => element("li", {},
        button(() => follow(n), bdi(words[n])),
        element("span", { className: "track", style: `width:${percent(Math.max(0, cosine))}` }),
        element("span", { className: "number" }, cosine.toFixed(2))))));
    },
  });

  byId("search").oninput = ({ target }) => view.set({ word: target.value }, "word");
  view.watch(["word"], () => {
    if (byId("search").value !== view.get("word")) byId("search").value = view.get("word");
    chosen = find(view.get("word").trim() ? view.get("word") : typed());
    const isCarried = chosen >= 0 && chosen < n_carried;
    near = isCarried ? neighboursOf(chosen) : [];
    byId("found").replaceChildren(...remark());
    byId("chosen-word").textContent = isCarried ? words[chosen] : "";
    byId("neighbours").hidden = !isCarried;
    showNeighbours();
    showMap();
  });
  // A word that is too rare for the map is followed by way of its neighbours.
  view.watchers.push({ keys: ["word"], show: () => showMap.reveal(chosen in places ? [chosen] : near.map((each) => each.n)) });
}));
