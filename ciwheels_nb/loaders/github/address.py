"""What a GitHub URL points at, by its shape."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import parse_qs, unquote, urlsplit

REPO = r"[A-Za-z0-9_][A-Za-z0-9_.-]*/(?!\.\.?(?:/|$))[A-Za-z0-9_.-]+"
_ID = r"(\d{1,18})"
_PATH = re.compile(rf"(?:/api/v3/repos|/repos(?=(?:/[^/]+){{3}}))?/({REPO})(?:/(.*))?")
# The first to match wins. The number in an old `/runs/R/jobs/N` is no job id, so that is a run.
_SHAPES = (
    ("artifact", rf"(?:actions|actions/runs/\d+|suites/\d+)/artifacts/{_ID}(?:/zip)?"),
    ("job", rf"(?:actions/runs/\d+(?:/attempts/\d+)?/job|actions/jobs|runs)/{_ID}(?:/.*)?"),
    ("run", rf"actions/runs/{_ID}(?:/attempts/{_ID})?(?:/.*)?"),
    ("pull", rf"pulls?/{_ID}(?:/.*)?"),
    ("workflow", r"actions/workflows/([^/]+)(?:/runs)?"),
    ("release", r"releases/(?:tags?|expanded_assets)/(.+)"),
)
# Any site could have these, so they count only on a host that is known to be a GitHub.
_PLAIN_SHAPES = (
    ("workflow", r"actions(?:/runs)?()"),
    ("release", r"releases/latest()"),
    ("releases", r"releases()"),
    ("other", r"(?!raw/|archive/|releases/(?:latest/)?download/).*()"),
)


@dataclass(frozen=True, kw_only=True)
class Address:
    scheme: str
    host: str  # with its port
    repo: str
    kind: str
    name: str  # an id, a number, a file name or a tag; empty for all or the latest
    attempt: int | None = None
    filters: dict[str, str] = field(default_factory=dict)


def parse(url: str) -> Address | None:
    try:
        parts = urlsplit(re.sub(r"^(?=(www\.)?github\.com/)", "https://", url.strip()))
    except ValueError:
        return None
    host = re.sub(r"^(?:www|api)\.(?=github\.com$|.+\.ghe\.com$)", "", host_of(parts.netloc))
    path = _PATH.fullmatch(parts.path.rstrip("/"))
    if parts.scheme not in ("http", "https") or not host or not path:
        return None
    known = is_githubs(host) or host in named_hosts()
    for kind, shape in _SHAPES + (_PLAIN_SHAPES if known else ()):
        if match := re.fullmatch(shape, path[2] or "", re.A):
            # The search box of the Actions tab: `?query=branch:main event:push`.
            search = " ".join(parse_qs(parts.query).get("query", []))
            filters = re.findall(r'\b(branch|event|actor|is):"?([^\s"]+)', search)
            return Address(
                scheme=parts.scheme,
                host=host,
                repo=path[1],
                kind=kind,
                name=unquote(match[1]),
                attempt=int(match[2]) if kind == "run" and match[2] else None,
                filters=dict(filters),
            )
    return None


def is_githubs(host: str) -> bool:
    """Whether GitHub itself runs the host: github.com, or an enterprise's subdomain of ghe.com."""
    return bool(re.fullmatch(r"github\.com|[a-z0-9-]+\.ghe\.com", host))


def named_hosts() -> list[str]:
    """The hosts that the user's settings call a GitHub."""
    return [host for name in ("GITHUB_SERVER_URL", "GH_HOST") if (host := host_of(setting(name)))]


def setting(name: str) -> str:
    return os.environ.get(name, "").strip().rstrip("/")


def host_of(url_or_host: str) -> str:
    host = url_or_host.rpartition("://")[2].partition("/")[0].rpartition("@")[2]
    return host.lower().removesuffix(":443")
