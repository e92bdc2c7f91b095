// What every script shares. Users' text reaches the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
for (const kind of ["error", "unhandledrejection"]) addEventListener(kind, () => { byId("broken").hidden = false; });
const DATA = JSON.parse(byId("data").textContent);
const percent = (share, places = 1) => `${(100 * share).toFixed(places)}%`;
const grouped = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const quoted = (text) => `“\u2068${text}\u2069”`; // isolated, in case it runs right to left
const clamped = (value, low, high) => Math.max(low, Math.min(high, value));
const extent = (values) => values.reduce(([low, high], x) => [Math.min(low, x), Math.max(high, x)], [Infinity, -Infinity]);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const bdi = (text) => element("bdi", {}, text);
const button = (onclick, ...children) => element("button", { type: "button", onclick }, ...children);
const joined = (nodes, joint) => nodes.flatMap((node) => [joint, node]).slice(1);

const ARABIC = { "أ": "ا", "إ": "ا", "ٱ": "ا", "ک": "ك", "ی": "ي", "ى": "ي", "ة": "ه", "ۀ": "ه" };
const UNSEEN = /[\p{Default_Ignorable_Code_Point}\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670]|(?<=\p{Script=Cyrillic})\u0301|(?<=i)\u0307/gu;

/** One spelling for the ways to type a word. It serves both a query and the words that it is held against. */
function folded(text, tokenizer) {
  const lower = tokenizer.includes("+tr") ? text.toLocaleLowerCase("tr") : text.toLowerCase();
  if (/^[ -~]*$/.test(lower)) return lower;
  const plain = lower.replace(/[’‘ʼ´׳]/g, "'").normalize("NFKC").toLowerCase().replace(UNSEEN, "");
  return plain.replace(/[أإٱکیىةۀ]/g, (letter) => ARABIC[letter]);
}

const keepsCompounds = (tokenizer) => tokenizer.startsWith("standard") && !tokenizer.includes("+split-hyphens");
const DISTINCT = /^(re-(sign|cover|creat|form|sent|sort|leas|serv|press|treat)(|e|e?s|ed|ing|ion)|co-ops?)$/;

/** The spelling that a folded word shares with its other hyphenations, as hyphens.closed gives it. */
function unhyphenated(word, tokenizer) {
  if (!keepsCompounds(tokenizer)) return word;
  const plain = word.replaceAll("\u2010", "-");
  return DISTINCT.test(plain) ? plain : plain.replace(/(?<=\p{Ll})-(?=[\p{Ll}\d])/gu, "");
}

/** The fewest changes of a letter, or swaps of two, from one word to another. More than `most` count as one more. */
function editsBetween(one, other, most) {
  if (Math.abs(one.length - other.length) > most) return most + 1;
  let [earlier, last] = [null, Array.from({ length: other.length + 1 }, (_, n) => n)];
  for (let i = 1; i <= one.length; i++) {
    const row = [i];
    for (let j = 1; j <= other.length; j++) {
      row[j] = Math.min(last[j] + 1, row[j - 1] + 1, last[j - 1] + (one[i - 1] !== other[j - 1]));
      if (i > 1 && one[i - 1] === other[j - 2] && one[i - 2] === other[j - 1]) row[j] = Math.min(row[j], earlier[j - 2] + 1);
    }
    if (Math.min(...row) > most) return most + 1;
    [earlier, last] = [last, row];
  }
  return last.at(-1);
}

/** The places of the words that a typing slip could have turned into this one, the nearest first. */
function nearMisses(typed, words) {
  const most = typed.length < 3 ? 0 : typed.length < 6 ? 1 : 2;
  const edits = words.map((word) => editsBetween(typed, word, most));
  return [...words.keys()].filter((n) => edits[n] <= most).sort((a, b) => edits[a] - edits[b]);
}

/** Call `make` the first time that a key is asked for. */
function remembered(make) {
  const made = new Map();
  return (key) => (made.has(key) ? made : made.set(key, make(key))).get(key);
}

const LOADED = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

/** The bytes of one of the page's compressed files. */
async function unpack(name) {
  await LOADED;
  const letters = atob(byId(`file-${name}`).textContent);
  const bytes = new Uint8Array(letters.length);
  for (let n = 0; n < letters.length; n++) bytes[n] = letters.charCodeAt(n);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

const unpackJson = async (name) => JSON.parse(new TextDecoder().decode(await unpack(name)));

/** The view lives in the address, after the #. Controls only change it, and are drawn from it. */
const view = {
  values: new URLSearchParams(location.hash.slice(1)),
  watchers: [],
  gesture: null,
  timer: 0,
  /** What is still being drawn, as promises. */
  pending: [],

  get: (key) => view.values.get(key) ?? "",

  /** A whole number below `limit`, or else the fallback. */
  place: (key, limit, fallback) => (/^\d+$/.test(view.get(key)) && view.get(key) < limit ? Number(view.get(key)) : fallback),

  /** Call `show` now, and whenever one of the keys changes. */
  watch(keys, show) {
    view.watchers.push({ keys, show });
    view.pending.push(show());
  },

  become(values) {
    const before = view.values;
    view.values = values;
    return view.watchers.filter(({ keys }) => keys.some((key) => before.get(key) !== values.get(key))).map(({ show }) => show());
  },

  /** The view with some changes, or null if they change nothing. */
  changed(changes) {
    const values = new URLSearchParams(view.values);
    for (const [key, value] of Object.entries(changes)) value === "" ? values.delete(key) : values.set(key, value);
    return String(values) === String(view.values) ? null : values;
  },

  /** Change the view in a way that is no step for Back, as scrolling does. */
  amend(changes) {
    const values = view.changed(changes);
    if (!values) return;
    view.timer ||= setTimeout(() => view.record("replaceState", view.values), 300); // browsers limit the rate
    view.become(values);
  },

  /** Change the view. The steps of one gesture, such as typing or dragging, take one Back. */
  set(changes, gesture = null) {
    const values = view.changed(changes);
    if (!values) return;
    if (gesture !== null && gesture === view.gesture) return view.amend(changes);
    if (view.timer) view.record("replaceState", view.values);
    view.record("pushState", values);
    view.gesture = gesture;
    view.become(values);
  },

  record(how, values) {
    view.timer = clearTimeout(view.timer);
    try {
      history[how](null, "", `#${values}`);
    } catch {
      // A sandboxed frame, as in a notebook, has no address of its own. The view changes all the same.
    }
  },
};

/** Keep a `select` and a key of the view in step, and return the function that gives the place of its choice. */
function bindSelect(id, key, names) {
  const place = () => Math.max(0, names.indexOf(view.get(key)));
  byId(id).append(...names.map((name) => element("option", {}, name)));
  byId(id).onchange = ({ target }) => view.set({ [key]: names[target.selectedIndex] });
  view.watch([key], () => { byId(id).selectedIndex = place(); });
  return place;
}
