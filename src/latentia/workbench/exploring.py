"""``explore``: open a model and its documents in the browser."""

import os
import threading
import webbrowser
from contextlib import ExitStack
from html import escape
from pathlib import Path
from typing import Any, Self

from latentia.core.errors import warn
from latentia.core.estimator import check_fitted
from latentia.core.storage.inputs import protected
from latentia.core.validation import check_int
from latentia.effects.coded.codes import Codes
from latentia.effects.coded.inputs import with_topics
from latentia.effects.coded.sheets.reading import codes_of
from latentia.text.lexicon import as_input
from latentia.topics.model import TopicModel
from latentia.workbench.desk import Desk
from latentia.workbench.journal.file import Journal
from latentia.workbench.server.guard import HOST, Guard, new_secret
from latentia.workbench.server.routes import application
from latentia.workbench.server.running import Server, listening
from latentia.workbench.study import FOREIGN_SAMPLE, Study, digest_of_model

_MAX_PORT = 65535
_NAMING_DIGITS = 10  # of a model's digest, in the name of its journal


class Workbench:
    """A running workbench, as :func:`explore` returns it. A ``with`` block stops it at its end.

    Attributes
    ----------
    address : str
        With the secret. Any user of this machine who has it can read the documents.
    journal : Path
        The file of all changes, which the first one makes.
    """

    def __init__(self, study: Study, server: Server, address: str) -> None:
        self._study = study
        self._server = server
        self.address = address
        self.journal = study.journal.path

    @property
    def model(self) -> TopicModel:
        """A new model, with the names, descriptions, merges and topics set aside so far."""
        return self._study.now().model()

    @property
    def codes(self) -> Codes:
        """The codes so far, as :func:`validate` and :func:`estimate_effects` take them."""
        return codes_of(self._study.now().sheet(), self._study.documents)

    def wait(self) -> None:
        """Return once another thread has stopped it."""
        self._server.wait()

    def stop(self) -> None:
        """Stop serving. ``model`` and ``codes`` can still be read.

        Examples
        --------
        >>> import tempfile
        >>> from latentia import Unigram
        >>> model = Unigram().fit(texts := ["cat dog"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     explore(model, texts, journal=f"{folder}/journal", browser=False).stop()
        """
        self._server.stop()
        self._study.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Workbench at {self.address}>"

    def _repr_html_(self) -> str:
        link = f'<a href="{self.address}" target="_blank" rel="noreferrer">Open the workbench</a>'
        return f"<p>{link}. Its journal is <code>{escape(str(self.journal))}</code>.</p>"


@protected()
def explore(
    model: object,
    corpus: Any,
    *,
    journal: str | os.PathLike[str] | None = None,
    held_out: Any = None,
    embeddings: Any = None,
    title: str | None = None,
    port: int = 0,
    browser: bool = True,
) -> Workbench:
    """Serve a page on this machine alone, to read documents, edit topics and code a sample in.

    It returns once the documents' topics are inferred, and serves from a thread until it is
    stopped or Python ends. The model that is given stays as it is.

    Parameters
    ----------
    model : a fitted topic model
    corpus : Corpus, data frame, or documents in any other form
    journal : path, optional
        The file that keeps every change, and from which a study goes on. By default it is in the
        current folder, and named after a digest of the model.
    held_out : optional
        Documents that the fit never saw, on which to measure what merges cost.
    embeddings : array of shape (n_documents, n_dimensions), optional
        For a model that was fitted with them.
    title : str, optional
    port : int
        By default, any that is free.
    browser : bool
        Whether to open it.

    Returns
    -------
    Workbench
        With its ``address``, the present ``model`` and ``codes``, and ``stop()``.

    Examples
    --------
    >>> import tempfile
    >>> from latentia import Mixture
    >>> model = Mixture(2, random_state=0).fit(texts := ["cat dog", "stock bond"] * 10)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with explore(model, texts, journal=f"{folder}/journal", browser=False) as bench:
    ...         bench.address[:16], bench.model.topic_names_
    ('http://127.0.0.1', [None, None])
    """
    check_fitted(given := with_topics(model))
    opened = given.edit()  # a copy, which no later cell of a notebook can fit anew
    digest = digest_of_model(opened)
    default = f"latentia-{digest[:_NAMING_DIGITS]}.journal"
    kept = Journal(Path(default if journal is None else journal), digest)
    with ExitStack() as unless_served:
        port = check_int("port", port, minimum=0, maximum=_MAX_PORT)
        listener = unless_served.enter_context(listening(port))
        data = as_input(opened.embedded(corpus, embeddings), opened.lexicon)
        study = Study(opened, opened.read(data), kept)
        if study.now().state.has_foreign_sample:
            warn(f"{kept.path}: {FOREIGN_SAMPLE}")
        if held_out is not None:
            held_out = as_input(held_out, opened.lexicon)
        desk = Desk(study, title or type(opened).__name__, data, held_out)
        guard = Guard(application(desk, secret := new_secret()), secret)
        server = Server(guard, listener)
        unless_served.pop_all()
    origin = f"http://{HOST}:{listener.getsockname()[1]}"
    if browser:  # from a thread, as some browsers' commands return only when they are closed
        guard.ticket = new_secret()
        threading.Thread(
            target=webbrowser.open, args=[f"{origin}/{guard.ticket}"], daemon=True
        ).start()
    return Workbench(study, server, f"{origin}/{secret}/")
