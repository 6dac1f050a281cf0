"""The Python interface. It turns keyword arguments into settings, and runs the same jobs as the commands."""

import os
from collections.abc import Iterable
from typing import Any, TypeVar

from pyspark.sql import DataFrame, SparkSession

from segcore.errors import UsageError

from .cluster.job import Job, settings_for
from .cluster.session import running_session
from .cluster.tokens import register, with_tokens
from .nightly.pipeline import RefreshResult, run_refresh
from .oneshot.count import CountResult, run_count
from .settings.commands import CountSettings
from .settings.nightly import RefreshSettings
from .settings.shared import CorpusSettings

__all__ = ["CountResult", "RefreshResult", "count", "refresh", "register", "with_tokens"]

Path = str | os.PathLike[str]
Text = DataFrame | Path | Iterable[Path] | None
AnySettings = TypeVar("AnySettings", bound=CorpusSettings)


def count(text: Text = None, /, **options: Any) -> CountResult:
    """Count the words and bigrams of a DataFrame, a path or several paths into the folder `out`.

    The keyword arguments are the options of `segcore count`, such as out="counts" and text_column="body".
    """
    settings, frame, session = _prepare(CountSettings, text, options)
    with Job(settings, session) as job:
        return run_count(job, settings, frame)


def refresh(text: Text = None, /, **options: Any) -> RefreshResult:
    """Count a DataFrame, a path or several paths, and publish the next dictionary to the folder `store`.

    The keyword arguments are the options of `segcore refresh`. With incremental=True a DataFrame needs a
    `batch` name. A run that a check holds back raises nothing: see the result's `verdict`.
    """
    settings, frame, session = _prepare(RefreshSettings, text, options)
    with Job(settings, session) as job:
        return run_refresh(job, settings, frame)


def _prepare(
    kind: type[AnySettings], text: Any, options: dict[str, Any]
) -> tuple[AnySettings, DataFrame | None, SparkSession | None]:
    frame = text if hasattr(type(text), "sparkSession") else None  # Spark Connect's is refused by name later
    session = running_session() if frame is None else frame.sparkSession
    if session is not None and (options.get("master") or options.get("conf")):
        raise UsageError("Spark is already running, and its settings stay. Leave out master and conf.")
    if frame is not None:
        options = {"input": (), "table": None} | options  # in place of those of a settings file
    elif hasattr(text, "columns"):
        raise UsageError(
            f"Give paths or a Spark DataFrame, not {type(text)}. spark.createDataFrame makes one."
        )
    elif text is not None:
        options = options | {"input": text}
    return settings_for(kind, options, session), frame, session
