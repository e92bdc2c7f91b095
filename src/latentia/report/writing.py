"""Put a page, its scripts and its style into one file."""

import base64
import hashlib
import json
import os
from dataclasses import asdict
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

import latentia
from latentia.core.errors import LatentiaError
from latentia.core.estimator import Estimator, check_fitted
from latentia.core.interface import Assessable, View
from latentia.core.page import Page
from latentia.core.storage.atomic import check_writable, replacing
from latentia.text.corpus import AbstractCorpus
from latentia.text.shards.corpus import SAMPLE_TOKENS


def _asset(name: str) -> str:
    return resources.files("latentia.report").joinpath("assets", name).read_text("utf-8")


def _html(page: Page, title: str, settings: dict[str, Any]) -> str:
    scripts = [get_plotlyjs(), *(_asset(f"{name}.js") for name in ("charts", page.view) if name)]
    digests = (
        base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in scripts
    )
    data = page.data | {"charts": list(map(asdict, page.charts))}
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template("page.html").render(
        page=page,
        title=title,
        settings=settings,
        version=latentia.__version__,
        style=_asset("style.css"),
        scripts=scripts,
        # The browser runs only these scripts and fetches nothing, whatever the data holds.
        allowed=" ".join(f"'sha256-{digest}'" for digest in digests),
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )


def write_report(
    model: Estimator,
    path: str | os.PathLike[str],
    data: Any = None,
    *,
    by: Any = None,
    period: str | None = None,
    title: str | None = None,
) -> None:
    """Write one HTML file about a fitted model of any family. It works offline.

    Parameters
    ----------
    model : a fitted Latentia model
    path : path
    data : optional
        Documents for a topic model, whose starts go into the file; sentences to audit a VAE on;
        the path of analogies or similarities for word vectors; held-out entries for a matrix.
    by, period : optional
        As for ``LDA.topic_shares``. By default, each column that looks like labels or dates.
    title : str, optional
    """
    check_fitted(model)
    check_writable(Path(path))
    if (by is not None or period) and (not isinstance(model, Assessable) or data is None):
        raise LatentiaError("Shares by a label or a date need a topic model and documents.")
    data = data.in_memory(SAMPLE_TOKENS) if isinstance(data, AbstractCorpus) else data
    page = model.report(data, View(by=by, period=period))
    html = _html(page, title or type(model).__name__, {"model": model.kind} | model.settings())
    with replacing(Path(path)) as stream:
        stream.write(html.encode("utf-8", "backslashreplace"))
