"""The commands' dealings with their input and output files."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from latentia.cli.terminal import note
from latentia.core.atomic import check_writable
from latentia.core.errors import LatentiaError
from latentia.text.corpus import Corpus
from latentia.text.lexicon import Bag
from latentia.text.reading import Source
from latentia.topics.base import TopicModel


def check_output(output: Path, *inputs: Path | None) -> None:
    """Refuse an output that cannot be written, or that would replace an input."""
    check_writable(output)
    if output.is_file() and any(
        path and path.exists() and output.samefile(path) for path in inputs
    ):
        raise LatentiaError(f"{output}: is also an input, and would be lost. Choose another name.")


def _note_source(corpus: Corpus) -> None:
    origin = corpus._origin
    parts = [origin[key] for key in ("format", "encoding") if key in origin]
    parts += [f"{key} {origin[key]!r}" for key in ("column", "vocabulary") if key in origin]
    note(f"Read {len(corpus):,} documents from {origin['path']} ({', '.join(parts)}).")


def note_words(corpus: Corpus) -> None:
    """Say what was read for a fit, and what was left out."""
    from latentia.text.stop_words import missed_language

    _note_source(corpus)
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


def read_for(model: TopicModel, source: Source) -> tuple[Corpus, Bag]:
    """Read new documents as the model's own were read, and say how many words it knows."""
    lexicon = model._lexicon
    source = replace(source, usual_column=lexicon.text_column)
    corpus = source.read(tokenizer=lexicon.tokenizer, language="none")
    _note_source(corpus)
    try:
        bag = model._read(corpus)
    except LatentiaError as error:
        raise LatentiaError(f"{source.path}: {error}") from error
    note(
        f"The model knows {bag.counts.sum():,.0f} tokens. Left out {bag.n_unknown:,} unknown "
        f"words, and {bag.n_stop_words:,} stop words and numbers."
    )
    return corpus, bag
