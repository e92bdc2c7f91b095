"""The commands' dealings with their input and output files."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from latentia.cli.terminal import note
from latentia.core.atomic import check_writable
from latentia.core.errors import LatentiaError
from latentia.text.corpus import Corpus
from latentia.text.reading import Source


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuse an output that cannot be written, or that would replace an input."""
    check_writable(output)
    if output.is_file() and any(
        path and path.exists() and output.samefile(path) for path in inputs
    ):
        raise LatentiaError(f"{output}: is also an input, and would be lost. Choose another name.")


def note_source(corpus: Corpus) -> None:
    """Say what was read."""
    origin = corpus._origin
    parts = [origin[key] for key in ("format", "encoding") if key in origin]
    parts += [f"{key} {origin[key]!r}" for key in ("column", "vocabulary") if key in origin]
    note(f"Read {len(corpus):,} documents from {origin['path']} ({', '.join(parts)}).")


def note_words(corpus: Corpus) -> None:
    """Say what was read for a fit, and what was left out."""
    from latentia.text.stop_words import missed_language

    note_source(corpus)
    frequencies = dict(zip(corpus._words, corpus._all_counts.sum(axis=0).tolist(), strict=True))
    stopped = sum(count for word, count in frequencies.items() if word in corpus._stop)
    lengths = corpus.counts.sum(axis=1)
    limited = max(0, sum(frequencies.values()) - stopped - lengths.sum())
    note(
        f"Kept {lengths.sum():,.0f} tokens of {len(corpus.vocabulary):,} words. Left out "
        f"{stopped:,.0f} stop words and numbers, and {limited:,.0f} tokens by frequency."
    )
    if n_empty := int((lengths == 0).sum()):
        note(f"Documents with no words: {n_empty:,}.")
    if corpus._stop.words and (language := missed_language(frequencies, corpus._stop)):
        note(f"Many of the words kept are stop words in {language!r}. Try --language {language}.")


def read_for(model: Any, source: Source) -> tuple[Corpus, dict[str, int]]:
    """Read new documents as the model's own were read, and count the words it knows."""
    lexicon = model._lexicon
    source = replace(source, usual_column=lexicon.text_column)
    corpus = source.read(tokenizer=lexicon.tokenizer, language="none")
    note_source(corpus)
    try:
        read = model._read(corpus)
    except LatentiaError as error:
        raise LatentiaError(f"{source.path}: {error}") from error
    if model._family == "sentences":
        note(
            f"With their end marks they have {len(read.ids):,} tokens, {read.n_unknown:,} unknown."
        )
        n_tokens, lengths, more = len(read.ids), read.lengths - 1, {}
    else:
        lengths, more = read.counts.sum(axis=1), {"n_stop_words": read.n_stop_words}
        n_tokens = round(lengths.sum())
        note(
            f"The model knows {n_tokens:,} tokens. Left out {read.n_unknown:,} unknown "
            f"words, and {read.n_stop_words:,} stop words and numbers."
        )
    n_empty = int((lengths == 0).sum())
    return corpus, {"n_empty": n_empty, "n_tokens": n_tokens, "n_unknown": read.n_unknown} | more
