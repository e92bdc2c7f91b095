"""Resume a fit that began when the default tokenizer was ``unicode``."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

from latentia.core import progress
from latentia.core.errors import OtherFitError
from latentia.text.corpus import Corpus
from latentia.text.lexicon import as_training_data

Fit = TypeVar("Fit", bound=Callable[..., Any])


def with_former_default(fit: Fit) -> Fit:
    """Have ``fit(model, data, resume=True)`` split text as its checkpoint did, if none is named."""
    name = fit.__code__.co_varnames[1]

    @wraps(fit)
    def resumable(model: object, *arguments: Any, **options: Any) -> Any:
        if not options.get("resume") or not (arguments or name in options):
            return fit(model, *arguments, **options)
        data = as_training_data(arguments[0] if arguments else options.pop(name))
        try:
            return fit(model, data, *arguments[1:], **options)
        except OtherFitError:
            if isinstance(data, Corpus) and (former := data.as_formerly_split()) is not None:
                with suppress(OtherFitError):
                    fitted = fit(model, former, *arguments[1:], **options)
                    progress.remark(
                        f"Kept the {former.tokenizer} tokenizer, as when the fit began."
                    )
                    return fitted
            raise

    return cast(Fit, resumable)
