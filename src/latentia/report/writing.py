"""Put a page, its scripts, its style and its data into one file."""

import base64
import gzip
import hashlib
import os
import pkgutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

import latentia
from latentia.core import progress
from latentia.core.compute.threads import ThreadPool
from latentia.core.errors import LatentiaError
from latentia.core.estimator import Estimator, check_fitted
from latentia.core.storage.atomic import check_writable
from latentia.core.storage.inputs import protected
from latentia.core.validation import check_choice
from latentia.io.writing.names import check_name, replacing_packed
from latentia.report import likelihood, own
from latentia.report.request import Request
from latentia.text.corpus import AbstractCorpus
from latentia.text.shards.corpus import SAMPLE_TOKENS
from latentia.topics.model import TopicModel
from latentia.views.page import Basis, Page, as_json

_SHARED = ("common", "place", "figure", "charts")
_SCRIPTS = {
    None: (),
    "topics": ("map", "search", "topics", "finding", "grid", "shares", "effects"),
    "vectors": ("map", "vectors"),
}


@cache
def _asset(name: str) -> str:
    return resources.files("latentia.report").joinpath("assets", name).read_text("utf-8")


_OWN = jinja2.FunctionLoader(_asset)


@cache
def _template(loader: jinja2.BaseLoader, name: str) -> jinja2.Template:
    both = jinja2.ChoiceLoader([loader, _OWN])
    environment = jinja2.Environment(loader=both, autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.get_template(name)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


@dataclass(frozen=True)
class Extension:
    """What a live page adds to a report.

    Its ``template`` extends page.html, whose blocks are head, top, body and bottom. Its
    ``scripts`` run after the report's own, with those in ``uses`` and without those in ``skip``,
    and see their names. The page may then call its own server, and no other.
    """

    loader: jinja2.BaseLoader
    template: str
    scripts: Sequence[str] = ()
    style: str = ""
    uses: Sequence[str] = ()
    skip: Sequence[str] = ()


def _settings(model: object) -> dict[str, Any]:
    if isinstance(model, Estimator):
        return {"model": model.kind} | model.settings()
    return {"model": type(model).__name__}


def html_of(
    page: Page, title: str, model: object, text: str, extension: Extension | None = None
) -> str:
    """Return the page of a model as one document. ``text`` says which documents it holds."""
    added = extension or Extension(_OWN, "page.html")
    wanted = dict.fromkeys([*_SHARED, *_SCRIPTS[page.view], *added.uses])
    names = (name for name in wanted if name not in added.skip)
    script = "\n".join([*(_asset(f"{name}.js") for name in names), *added.scripts])
    charts = {"charts": list(map(asdict, page.charts)), "results": list(map(asdict, page.results))}
    with ThreadPool(getattr(model, "n_jobs", None)) as workers:
        packed = workers.map(lambda each: gzip.compress(each, 6, mtime=0), page.files.values())
        files = dict(zip(page.files, map(_base64, packed), strict=True))
    return _template(added.loader, added.template).render(
        page=page,
        title=title,
        settings=_settings(model),
        text=text,
        Basis=Basis,
        version=latentia.__version__,
        style=_asset("style.css") + added.style,
        is_live=extension is not None,
        script=script,
        # The browser runs only this script and fetches nothing, whatever the data holds.
        allowed=f"'sha256-{_base64(hashlib.sha256(script.encode()).digest())}'",
        data=as_json(page.data | charts).decode().replace("<", "\\u003c"),
        files=files,
    )


def check_report_name(path: Path) -> None:
    """Refuse a name such as report.pdf, which no program would open as a page."""
    check_name(path, "a report", ".html", ".htm")


def page_for(
    model: object,
    data: Any,
    request: Request,
    *,
    effects: Any = None,
    embeddings: Any = None,
) -> Page:
    """Return what a report shows. A topic model's ``data`` may be what its ``infer`` returned."""
    if (request.by is not None or request.period) and (
        not isinstance(model, TopicModel) or data is None
    ):
        raise LatentiaError("Shares by a label or a date need a topic model and documents.")
    if request.period and request.by is None:
        raise LatentiaError("A period is for a column of dates. Name one to group by.")
    if embeddings is not None:
        if not isinstance(model, TopicModel) or data is None:
            raise LatentiaError("Embeddings need a topic model and their documents.")
        data = model.embedded(data, embeddings)
    if effects is not None:
        from latentia.report.topics.effects import checked  # it loads pandas and formulaic

        request = replace(request, effects=checked(model, effects))
    if not isinstance(model, Estimator):
        return own.page_of(model, data, request.held_out)
    scorable = None if request.held_out is None else likelihood.with_perplexity(model)
    sample = data.in_memory(SAMPLE_TOKENS) if isinstance(data, AbstractCorpus) else data
    page_of = pkgutil.resolve_name(f"latentia.report.{model.family}:page_of")
    page: Page = page_of(model, sample, request)
    if isinstance(data, AbstractCorpus) and len(sample) < len(data):
        page.data["n_given"] = len(data)
        page.warnings.append(
            f"The corpus is too large to read whole. What this report says of its documents rests "
            f"on an even sample of {len(sample):,} of the {len(data):,}."
        )
    if scorable is not None:
        likelihood.add(page, scorable, request.held_out)
    return page


@protected()
def write_report(
    model: object,
    path: str | os.PathLike[str],
    data: Any = None,
    *,
    by: Any = None,
    period: str | None = None,
    title: str | None = None,
    text: str | None = None,
    held_out: Any = None,
    effects: Any = None,
    embeddings: Any = None,
    missing: Any = None,
    types: Any = None,
) -> None:
    """Write one HTML file about a fitted model of any family. It works offline.

    By default it holds no document's text or id, and only the columns that are named here.

    Parameters
    ----------
    model : a fitted Latentia model, or one of your own as for :func:`audit`
    path : path
        A name that ends in ``.gz`` or ``.zip``, for example, gets that compression.
    data : optional
        Documents to measure a topic model in; sentences to audit a VAE or your own model on; the
        path of analogies or similarities for word vectors; held-out entries for a matrix.
    by, period, missing, types : optional
        As for ``LDA.topic_shares``.
    title : str, optional
    text : {"none", "best", "all"}, optional
        The documents that a topic report holds and searches, in full and with their ids. "best"
        is eight a topic. By default there are none.
    held_out : optional
        Documents that the fit never saw. The report brackets their perplexity, within a minute,
        and audits a VAE on them if there is no ``data``.
    effects : optional
        What :func:`estimate_effects` returned for this model.
    embeddings : optional
        Those of ``data``, for a topic model that was fitted with any. The report holds none.

    Examples
    --------
    >>> import tempfile
    >>> from latentia import Mixture
    >>> texts = ["cat dog hamster", "stock bond yield"] * 10
    >>> model = Mixture(2, random_state=0).fit(texts)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(model, f"{folder}/report.html", texts, text="best")
    """
    if isinstance(model, Estimator):
        check_fitted(model)
    check_writable(Path(path))
    check_report_name(Path(path))
    text = check_choice("text", "none" if text is None else text, ("none", "best", "all"))
    request = Request(by, period, text, missing, types, held_out)
    page = page_for(model, data, request, effects=effects, embeddings=embeddings)
    html = html_of(page, title or type(model).__name__, model, text)
    with replacing_packed(Path(path), ".html") as stream:
        stream.write(html.encode("utf-8", "backslashreplace"))
    progress.remark(page.contents)
