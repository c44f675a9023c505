"""Which API serves a host, and which token, if any, belongs to it."""

import ipaddress
import os
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from requests import PreparedRequest

from ...domain.errors import CiwheelsError
from .address import Address, host_of, is_githubs, named_hosts, setting

_PUBLIC = ("GH_TOKEN", "GITHUB_TOKEN")
_ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


@dataclass(frozen=True)
class Token:
    """A secret that no repr, and so no traceback, shows."""

    origin: str = ""  # where it was found
    secret: str = field(default="", repr=False)

    def __bool__(self) -> bool:
        return bool(self.secret)

    def sign(self, request: PreparedRequest) -> PreparedRequest:
        if self.secret:
            request.headers["Authorization"] = f"Bearer {self.secret}"
        return request

    def hide(self, body: bytes) -> bytes:
        """A server or a log may quote the token. Too short a one would match ordinary words."""
        return body.replace(self.secret.encode(), b"***") if len(self.secret) >= 8 else body


@dataclass(frozen=True, kw_only=True)
class Server:
    api: str
    graphql: str
    token: Token
    sign_in: str  # how to supply a token, as a clause


def server_for(address: Address) -> Server:
    host = address.host
    usual = _usual_api(host, address.scheme)
    given = re.sub(r"(?<=://)[^/]*@", "", setting("GITHUB_API_URL"))
    api = given if given and _serves(given, host, usual) else usual
    graphql = setting("GITHUB_GRAPHQL_URL")
    if graphql.split("/")[:3] != api.split("/")[:3]:
        graphql = api.removesuffix("/v3") + "/graphql"

    variables: tuple[str, ...] = (
        _ENTERPRISE if host != "github.com" and host in named_hosts() else ()
    )
    if api == given or (not given and is_githubs(host)):
        # The order is gh's: on GitHub's own hosts, GH_TOKEN comes first.
        variables = _PUBLIC + variables if is_githubs(host) else variables + _PUBLIC
    # A login is for the host's own API, not for one that a setting puts in its place.
    login = api == usual and (is_githubs(host) or bool(variables))
    if not api.startswith("https://") and not is_loopback(api):
        token, sign_in = Token(), "set GITHUB_API_URL to an https address, as a token needs one"
    elif variables or login:
        token = _token(variables, host if login else None)
        ways = [f"set {name}" for name in variables[:1]]
        if login:
            ways.append("run `gh auth login`")
        sign_in = " or ".join(ways)
    else:
        token, sign_in = Token(), f"set GH_HOST={host} and GH_ENTERPRISE_TOKEN, if you trust it"
    return Server(api=api, graphql=graphql, token=token, sign_in=sign_in)


def is_loopback(url: str) -> bool:
    with suppress(ValueError):
        name = urlsplit(url).hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    return False


def _usual_api(host: str, scheme: str) -> str:
    if is_githubs(host):
        return f"https://api.{host}"
    return f"{scheme if is_loopback(f'//{host}') else 'https'}://{host}/api/v3"


def _serves(api: str, host: str, usual: str) -> bool:
    """Whether GITHUB_API_URL is the API of `host`."""
    if host_of(api) in (host, host_of(usual)) or host == host_of(setting("GITHUB_SERVER_URL")):
        return api != "https://api.github.com" or host == "github.com"
    names_its_host = re.search(r"^https://api\.(github|.+\.ghe)\.com$|/api/v3$", api)
    if names_its_host and not is_loopback(api):
        return False
    return host == (named_hosts() or ["github.com"])[0]  # a proxy in front of the default host


def _token(variables: tuple[str, ...], login_host: str | None) -> Token:
    name = next((name for name in variables if os.environ.get(name, "").strip()), None)
    token = Token(name, os.environ[name].strip()) if name else _login(login_host)
    if not re.fullmatch(r"[!-~]*", token.secret):
        raise CiwheelsError(
            f"{token.origin}: it holds spaces or other characters that no token has. Copy it again."
        )
    return token


def _login(host: str | None) -> Token:
    if not host or not (gh := shutil.which("gh")):
        return Token()
    with suppress(OSError, subprocess.SubprocessError):
        return Token(
            "`gh auth token`",
            subprocess.run(
                [gh, "auth", "token", "--hostname", host],
                # If these are set, gh prints them in place of its login, whatever the host.
                env={k: v for k, v in os.environ.items() if k not in _PUBLIC + _ENTERPRISE},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="ascii",
                errors="replace",
                timeout=10,
                check=True,
            ).stdout.strip(),
        )
    return Token()
