"""The way to the compiled part, which is a distribution of its own."""

import importlib
import os
import sys
import warnings
from collections.abc import Mapping
from typing import Any


def native() -> Any:
    try:
        return importlib.import_module("chaintag_engine._native")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "training and tagging without a server need the distribution chaintag-engine. "
            "In chaintag's checkout, run: pip install . ./client/python"
        ) from error


def usual_threads() -> int | None:
    """joblib, Dask and Spark tell their workers their share of the cores in this way."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return int(share) if share.isdecimal() and int(share) > 0 else None


_DEFAULTS_WITH_NO_FLAG = (
    ("resume", False),
    ("keep_longest", False),
    ("mistakes", False),
    ("start_stop", True),
)


def as_flags(keywords: Mapping[str, Any]) -> list[str]:
    """The engine reads them as the command does."""
    flags = []
    for name, value in keywords.items():
        flag = name.replace("_", "-")
        if value is None or (name, value) in _DEFAULTS_WITH_NO_FLAG:
            continue
        if isinstance(value, bool):
            flags.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, list | tuple):
            parts = [
                os.fspath(each) if isinstance(each, os.PathLike) else str(each) for each in value
            ]
            repeats = name in ("dictionary", "unlabelled")
            flags += [f"--{flag}={part}" for part in (parts if repeats else [",".join(parts)])]
        elif isinstance(value, Mapping):
            flags += [f"--{flag}={label}={amount}" for label, amount in value.items()]
            flags += [] if value else [f"--{flag}=none"]
        else:
            flags.append(
                f"--{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}"
            )
    return flags


class Log:
    """Shows a job's messages, with its progress on one line. Warnings are Python's own."""

    def __init__(self, verbose: bool | None) -> None:
        self._rewrites = "ipykernel" in sys.modules or (bool(sys.stdout) and sys.stdout.isatty())
        self._shows = self._rewrites if verbose is None else verbose
        self._width = 0

    def __call__(self, is_warning: bool, message: str) -> None:
        if is_warning:
            warnings.warn(message, stacklevel=3)
        else:
            self._show(message, "\n")

    def progress(self, iteration: int, text: str) -> None:
        if self._rewrites or iteration % 10 == 0:
            self._show(text, "\r" if self._rewrites else "\n")

    def _show(self, text: str, end: str) -> None:
        if self._shows:
            print(text.ljust(self._width), end=end, flush=True)
            self._width = len(text) if end == "\r" else 0
