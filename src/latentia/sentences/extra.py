"""PyTorch is optional."""

from latentia.core.errors import MissingExtraError


def require_torch() -> None:
    """Say how to install PyTorch, if it is missing."""
    try:
        import torch  # noqa: F401
    except ImportError as error:
        raise MissingExtraError(
            'Sentence models and audits need PyTorch. Install it: pip install "latentia[neural]"'
        ) from error
