// Sphinx scores a heading that holds the whole query no higher than one that shares a word with it.
// This puts the first kind above all of the second.
Scorer.score = ([, , , , score, , kind]) => (kind === "title" ? score + Scorer.title : score);
