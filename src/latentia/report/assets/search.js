// The documents that hold some words, and the passages where they do.
"use strict";

const UNSPACED = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}\p{Script=Lao}\p{Script=Khmer}\p{Script=Myanmar}]/u;
const HANGUL = /\p{Script=Hangul}/u;
const PASSAGE = 320; // characters
const TOKENIZER = DATA.search?.tokenizer ?? DATA.tokenizer;
const spelling = (text) => folded(text, TOKENIZER);
const keyOf = (word) => unhyphenated(word, TOKENIZER);
// What may stand inside a word: a hyphen, or a line's end after one. Folding has taken a soft one away.
const JOINT = String.raw`(?:[-\u2010¬⸗]?[ \t]*[\r\n\f]\s*|[-\u2010])?`;

const openIndex = remembered(async () => {
  const [{ words, sizes, ids }, bytes] = await Promise.all([unpackJson("index"), unpack("steps")]);
  const [steps, entries] = [new Uint8Array(bytes), new Map()];
  const total = steps.length / 4;
  let start = 0;
  const spelled = words.map(spelling);
  spelled.map(keyOf).forEach((key, n) => {
    entries.set(key, { start, size: sizes[n], next: entries.get(key) });
    start += sizes[n];
  });
  /** The documents with a word, in any of the spellings that fold to it. */
  function holders(word, found = new Set()) {
    for (let entry = entries.get(keyOf(word)); entry; entry = entry.next) {
      for (let n = entry.start, row = 0; n < entry.start + entry.size; n++) {
        found.add(row += steps[n] | steps[n + total] << 8 | steps[n + 2 * total] << 16 | steps[n + 3 * total] << 24);
      }
    }
    return found;
  }
  /** The words with a start. A last hyphen must be there, unless the tokenizer closes it up. */
  function starting(prefix) {
    const key = keepsCompounds(TOKENIZER) ? prefix.replace(/(?<=^(?:co|non|pre|re))-|-(?=.)/g, "") : prefix;
    return spelled.filter((word) => word.startsWith(prefix) || keyOf(word).startsWith(key));
  }
  const has = (word, isStart) => (isStart ? starting(word).length > 0 : entries.has(keyOf(word)));
  return { ids, spelled, holders, starting, has, size: (word) => entries.get(keyOf(word)).size };
});

const openBlock = remembered((n) => unpackJson(`block-${n}`));

async function documentAt(place) {
  const { starts } = DATA.search;
  const block = starts.findLastIndex((start) => start <= place);
  const [id, topics, labels, text] = (await openBlock(block))[place - starts[block]];
  return { id, topics, labels, text };
}

/** The words in something typed: itself if it is known, or else its parts, as the tokenizer would give them. */
function wordsOf(typed, has) {
  const bare = typed.replace(/^\p{P}+|\p{P}+$/gu, "");
  const whole = [typed, typed.replace(/[.,;:!?]+$/, ""), bare].find((each) => has(each));
  if (whole) return [whole];
  const parts = bare.split(/(?:(?![_']|(?<=\d)[.,](?=\d)|(?<=[\p{L}\p{N}])[-\u2010](?=[\p{L}\p{N}]))[\p{P}\p{Sm}\p{Sc}°])+/u).filter(Boolean);
  if (!parts.length) return [typed];
  return parts.flatMap((part) => longestFirst(part.split(/[-\u2010]/), "-", has))
    .flatMap((part) => (has(part) || !UNSPACED.test(part) ? [part] : longestFirst([...part], "", has)));
}

/** Join pieces into words, the longest known one first. */
function longestFirst(pieces, joint, has) {
  const found = [];
  while (pieces.length) {
    let size = pieces.length;
    while (size > 1 && !has(pieces.slice(0, size).join(joint))) size--;
    found.push(pieces.splice(0, size).join(joint));
  }
  return found;
}

const SIGNED = /^[(\[{'«]*([\p{Sc}#@§]*)(.*?)([\p{Sc}%‰°]*)[)\]}'».,;:!?]*$/u;

/** The words of something typed without a space. A sign that the tokenizer drops, as in $100 or 5%, stays in `written`. */
function wordsIn(typed, has) {
  if (has(typed)) return [{ word: typed, written: typed }];
  const stem = typed.match(/^([^*]+)\*[.,;:!?)]*$/)?.[1];
  if (stem && has(stem, true)) return [{ word: stem, written: stem, isStart: true }];
  const [, before, core, after] = (stem ?? typed).match(SIGNED);
  const isSigned = core && (before || after) && !has(before + core + after);
  const rest = isSigned ? core : stem ?? typed;
  const words = (stem && has(rest, true) ? [rest] : wordsOf(rest, has)).map((word) => ({ word, written: word }));
  if (isSigned) {
    words[0].written = before + words[0].written;
    words.at(-1).written += after;
  }
  if (stem) words.at(-1).isStart = true;
  return words;
}

/**
 * Read a query as terms. A term is a list of words in a row, as in "new york" or 1990-95, and any of them may be only
 * the start of one, as in orbit* or "climate chang*". `has(word, isStart)` says whether the documents have a word.
 */
function termsOf(query, has) {
  return [...spelling(query).matchAll(/["“”„]([^"“”]+)["“”]|[^\s"“”]+/gu)]
    .map(([typed, phrase]) => (phrase ?? typed).split(/\s+/).filter(Boolean).flatMap((each) => wordsIn(each, has)))
    .filter((term) => term.length);
}

/** Whether the index alone cannot tell which documents have a term. */
const needsText = (term) => term.length > 1 || term[0].written !== term[0].word;

/** Some terms in words. */
function soughtIn(terms) {
  const spelled = (term) => term.map(({ written, isStart }) => written + (isStart ? "…" : "")).join(" ");
  return terms.map((term) => (term.length > 1 ? `the phrase ${quoted(spelled(term))}`
    : `${term[0].isStart ? "a word that starts with" : "the word"} ${quoted(term[0].written)}`)).join(" and ");
}

/** The source of a pattern for a word, with any of its hyphenations. */
function sourceOfWord(word) {
  const plain = word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const source = plain.replace(/(?<=^\\?[\p{Sc}§])(?=\d)|(?<=\d)(?=\\?[\p{Sc}%‰]$)/gu, " ?"); // $ 100, and 5 %
  return keepsCompounds(TOKENIZER) ? source.replace(/(?<=\p{Ll})(?:[-\u2010]?(?=[\p{Ll}\d])|-$)/gu, JOINT) : source;
}

const LETTER = String.raw`(?!${UNSPACED.source})[\p{L}\p{N}\p{M}]`;

/**
 * The source of a pattern for a term, but for its edges. A lone underscore parts words too, as in a model's phrases.
 * Each gap ends at the first place where the next word stands. If it could end at any, -_-_-_- would take exponential time.
 */
function sourceOf(term) {
  const [first, ...rest] = term.flatMap(({ written, isStart }, n) => {
    const parts = written.split(/ +|(?<=[^_ ])_(?=[^_ ])/).map(sourceOfWord);
    return isStart && n < term.length - 1 ? parts.with(-1, `${parts.at(-1)}(?:${LETTER})*`) : parts;
  });
  const between = String.raw`[^\p{L}\p{N}]`;
  const least = term.some(({ written }) => UNSPACED.test(written)) ? "" : between;
  return first + rest.map((word) => `${least}(?:(?!${word})${between})*${word}`).join("");
}

/**
 * The pattern that finds some terms in a text whose spelling has been folded. 100 is no part of 100,000 or 2.100.
 * Terms share their tests for a word's edges, because each class of Unicode letters is slow to compile.
 */
function patternOf(terms) {
  const isSpaced = (character) => /[\p{L}\p{N}]/u.test(character) && !UNSPACED.test(character);
  const groups = new Map();
  for (const term of terms) {
    const [first, last] = [[...term[0].written][0], [...term.at(-1).written].at(-1)];
    const start = isSpaced(first) ? `(?<!${LETTER}${/\d/.test(first) ? String.raw`|\d[.,]` : ""})` : "";
    const whole = isSpaced(last) && !HANGUL.test(last) ? `(?!${LETTER}${/\d/.test(last) ? String.raw`|[.,]\d` : ""})` : "";
    const edges = `${start}(?:TERMS)${term.at(-1).isStart ? `(?:${LETTER})*` : whole}`;
    groups.set(edges, [...groups.get(edges) ?? [], `(${sourceOf(term)})`]);
  }
  return new RegExp([...groups].map(([edges, sources]) => edges.replace("TERMS", () => sources.join("|"))).join("|") || "(?!)", "gu");
}

/** The pattern that finds any of some whole words. */
const patternOfWords = (words) => patternOf(words.map(spelling).filter(Boolean).map((word) => [{ word, written: word }]));

/** Where a pattern's terms stand in a text, as [start, end, term]. */
function hitsIn(text, pattern) {
  let [plain, origins] = [spelling(text), null];
  if (/[^\0-\x7f]/.test(text)) { // folding may move letters, so remember where each came from
    [plain, origins] = ["", []];
    for (const { 0: letter, index } of text.matchAll(/\P{M}\p{M}*/gu)) {
      plain += spelling(letter);
      while (origins.length < plain.length) origins.push(index);
    }
    origins.push(text.length);
  }
  return [...plain.matchAll(pattern)].map((hit) => [
    ...[hit.index, hit.index + hit[0].length].map((place) => origins?.[place] ?? place), hit.findIndex((each, n) => n && each !== undefined),
  ]);
}

/** A stretch of a text, as nodes, with its hits marked. */
function marked(text, hits, from = 0, to = text.length) {
  const nodes = document.createDocumentFragment();
  let done = from;
  for (const [start, end] of hits.filter((hit) => hit[0] >= from && hit[1] <= to)) {
    nodes.append(text.slice(done, start), element("mark", {}, text.slice(start, end)));
    done = end;
  }
  nodes.append(text.slice(done, to));
  return nodes;
}

/** The stretch of a text with the most distinct terms. With `every`, each term that it misses gets another. */
function passageOf(text, pattern, every = false) {
  const [hits, spans] = [hitsIn(text, pattern), []];
  const length = every ? PASSAGE * 0.7 : PASSAGE;
  for (let left = hits.slice(0, 2000); !spans.length || (every && left.length && spans.length < 4);) {
    const windows = left.map(([start]) => left.filter((hit) => hit[0] >= start && hit[1] <= start + length * 0.75));
    const merits = windows.map((within) => new Set(within.map((hit) => hit[2])).size + within.length / 100);
    const best = merits.indexOf(extent(merits)[1]);
    const start = clamped((left[best]?.[0] ?? 0) - length * 0.2, 0, Math.max(0, text.length - length));
    const from = start && start + text.slice(start, start + 30).search(/(?<=\s)|$/) % 30;
    const to = Math.min(text.length, Math.max(start + length, left[best]?.[1] ?? 0));
    spans.push([from, to + text.slice(to, to + 30).search(/\s|$/) % 30]);
    left = left.filter((hit) => hit[2] !== left[best][2] && !windows[best].some((each) => each[2] === hit[2]));
  }
  const parts = spans.sort((a, b) => a[0] - b[0]).flatMap(([from, to], n) => {
    const before = spans[n - 1]?.[1] ?? 0;
    return [from > before ? " … " : "", marked(text, hits, Math.max(from, before), to)];
  });
  return element("p", { dir: "auto", className: "passage" }, ...parts, spans.at(-1)[1] < text.length ? " …" : "");
}

/** The places of the documents that hold every term. Phrases and signs are checked in the texts. */
async function documentsWith(terms, index) {
  const sets = terms.flat().map(({ word, isStart }) =>
    (isStart ? index.starting(word) : [word]).reduce((found, each) => index.holders(each, found), new Set()));
  const places = [...sets[0] ?? []].filter((place) => sets.every((set) => set.has(place))).sort((a, b) => a - b);
  const phrases = terms.filter(needsText).map((term) => patternOf([term]));
  if (!phrases.length) return places;
  const texts = await Promise.all(places.map(async (place) => spelling((await documentAt(place)).text)));
  return places.filter((_, n) => phrases.every((phrase) => texts[n].search(phrase) >= 0));
}
