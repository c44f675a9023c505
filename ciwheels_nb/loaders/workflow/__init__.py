"""A GitHub Actions workflow file, as the jobs that it declares. Nothing in it is run."""

import re
from collections.abc import Callable

from ...domain.tables import Tables
from ..source import Source

DEFAULT_MINUTES = 360.0  # GitHub's limit for a job that sets no `timeout-minutes`

_KEYS = "name|run-name|on|env|defaults|permissions|concurrency|jobs"
_OPENING = re.compile(rf"""(?:\s++|(?:#|```)[^\r\n]*+|---|%YAML 1\.2)*+["']?(?:{_KEYS})["']? *:""")
_JOBS = re.compile(r"""(?<![^\r\n]) *+["']?jobs["']? *+:""")
_ACTIONS = re.compile(r"""(?:runs-on|uses)["']? *+:|(?<![^\r\n])["']?on["']? *+:""")


def recognises(source: Source) -> bool:
    head = source.head.replace("\xa0", " ")
    return bool(_OPENING.match(head) and _JOBS.search(head) and _ACTIONS.search(head))


def read(source: Source, *, fetch: Callable[[str], Source | None] | None = None) -> Tables:
    """The `declared` table of one workflow.

    `fetch` is asked for each local workflow that it calls, by its path in the repository. By
    default these are looked for beside the file.

    >>> text = b"jobs: {build: {runs-on: ubuntu-24.04, strategy: {matrix: {cuda: [11.8, 12.4]}}}}"
    >>> read(Source("wheels.yml", text)).declared.select("job", "accelerator_version").rows()
    [('build (11.8)', '11.8'), ('build (12.4)', '12.4')]
    """
    from .declared import declared_rows  # imports the YAML parser, which other sources do not need

    return Tables.of(declared=declared_rows(source, fetch))


def time_limits(source: Source, fetch: Callable[[str], Source | None]) -> list[tuple[str, float]]:
    """For each job, an fnmatch pattern of its name, and the minutes that it may take."""
    from ..expression.values import InvalidError
    from .document import read as read_document
    from .jobs import jobs_of

    try:
        jobs = jobs_of(read_document(source), fetch)
    except InvalidError:
        return []
    return [(j.pattern.replace("[", "[[]"), j.minutes or DEFAULT_MINUTES) for j in jobs]
