"""The optional parts of an installation."""

from importlib.util import find_spec

from autocast.common.errors import AutocastError

_MODULES = {
    "models": ("torch", "transformers", "accelerate"),
    "cluster": ("prefect_dask",),
    "posterior": ("nutpie", "arviz"),
}


def has_extra(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def require_extra(extra: str) -> None:
    if not has_extra(extra):
        raise AutocastError(
            f"This needs {', '.join(_MODULES[extra])}. Install Autocast with its `{extra}` extra: "
            f"`uv sync --extra {extra}` or `pip install '.[{extra}]'` in a checkout."
        )
