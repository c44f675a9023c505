"""One load's requests to one repository: the token, redirects, pages and the cache."""

import hashlib
import io
import itertools
import json
import operator
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import IO, Any, TypeVar
from urllib.parse import urlencode, urljoin

import requests

from ...domain import words
from ...domain.errors import CiwheelsError
from .. import cache, http
from . import fields
from .address import REPO, Address, host_of
from .fields import Json, Row
from .pace import Pace, Refusal
from .settings import Token, is_loopback, server_for

IN_FLIGHT = 6  # GitHub asks for few requests at once
WAITS = 2  # how often one request waits for a rate limit to lift
MOST_PAGES = 1000
LARGEST_PAGE, SMALLEST_PAGE = 100, 25
PROXY_ADVICE = "Check any proxy between you and GitHub, then load it again."
_EXPIRY = "GitHub keeps runs, logs and artifacts for a limited time, 90 days by default."

Item = TypeVar("Item")
Result = TypeVar("Result")


class Client:
    def __init__(self, address: Address) -> None:
        self.server = server_for(address)
        self.repo = address.repo
        self.graphql_works = bool(self.server.token)
        self.page_sizes: defaultdict[str, int] = defaultdict(lambda: LARGEST_PAGE)  # by list
        self._slots = threading.Semaphore(IN_FLIGHT)
        self._pace = Pace(
            "" if self.server.token else f", or {self.server.sign_in} for a higher limit"
        )

    @property
    def root(self) -> str:
        return f"{self.server.api}/repos/{self.repo}/"

    def record(self, path: str) -> Json:
        body = self._json(self.send(self.root + path))
        if not isinstance(body, dict) or not fields.number(body.get("id")):
            raise self._not_github()
        return body

    def run(self, run_id: object) -> Row:
        """Never cached: it tells of a re-run, and shows that this user may still see the run."""
        run = fields.live_run(self.record(f"actions/runs/{run_id}"))
        # Under an old name, every request would be answered by a redirect.
        if re.fullmatch(REPO, str(run["repo"])):
            self.repo = run["repo"]
        return run

    def pages(self, path: str, key: str | None = None, **query: Any) -> Iterator[Json]:
        """The records of a list, which is bare or under `key`. Pages are fetched as needed."""
        kind = path.rpartition("/")[2]
        query["per_page"] = min(query.get("per_page", LARGEST_PAGE), self.page_sizes[kind])
        url: str | None = f"{self.root}{path}?{urlencode(query)}"
        given = repeated = 0
        seen: set[str] = set()
        while url and url not in seen and len(seen) < MOST_PAGES:
            seen.add(url)
            try:
                response = self.send(url)
            except Refusal as refusal:
                if not self.shrink_pages(kind, query["per_page"], refusal):
                    raise
                query["per_page"] = self.page_sizes[kind]
                passed, repeated = divmod(given, query["per_page"])
                url = f"{self.root}{path}?{urlencode(query | {'page': passed + 1})}"
                continue
            body = self._json(response)
            records = fields.at(body, key) if key else body
            if not isinstance(records, list):
                raise self._not_github()
            yield from fields.objects(records[repeated:])
            given, repeated = given + len(records[repeated:]), 0
            following = response.links.get("next", {}).get("url")
            url = following and urljoin(url, following)

    def shrink_pages(self, kind: str, size: int, refusal: Refusal) -> bool:
        """Whether to ask again, for less. A page that takes GitHub too long always gets a 502."""
        if refusal.status not in (502, 504) or size <= SMALLEST_PAGE:
            return False
        self.page_sizes[kind] = min(self.page_sizes[kind], max(size // 2, SMALLEST_PAGE))
        self._pace.count(host_of(self.server.api), failed=False)  # no sign that the host is down
        return True

    def graphql(self, query: str, **variables: object) -> Any:
        """The `data` that it gives, or None. Its errors may have status 200."""
        if not self.graphql_works:
            return None
        payload = {"query": query, "variables": variables}
        response = self.send(self.server.graphql, method="POST", json=payload)
        return fields.at(self._json(response), "data")

    def together(self, *tasks: Callable[[], object], description: str = "") -> None:
        """Do them all, with a progress bar if there is a description.

        Without a token they go in order, since the requests may run out.
        """
        done = (self.each if self.server.token else map)(operator.call, tasks)
        if not description:
            list(done)
            return
        with http.progress(description, len(tasks), "part") as bar:
            for _ in done:
                bar.update()

    def content(self, path: str, limit: int, **options: Any) -> bytes:
        sink = io.BytesIO()
        self.download(path, sink, limit, **options)
        return self.server.token.hide(sink.getvalue())

    def download(
        self, path: str, sink: IO[bytes], limit: int, bar: Any = None, **options: Any
    ) -> None:
        def consume(response: requests.Response) -> None:
            if response.status_code != 200:
                _ = response.content
                return
            if "text/html" in response.headers.get("Content-Type", ""):
                raise Refusal(f"a web page came in its place. {PROXY_ADVICE}")
            sink.seek(0)
            sink.truncate()
            stated = fields.number(response.headers.get("Content-Length"))
            if bar is not None:
                bar.total, bar.n = stated, 0
            for chunk in response.iter_content(1 << 16):
                if max(stated or 0, sink.tell() + len(chunk)) > limit:
                    raise Refusal(
                        f"it is over the limit of {words.size(limit)}. Download it with gh."
                    )
                sink.write(chunk)
                if bar is not None:
                    bar.update(len(chunk))

        self.send(self.root + path, consume=consume, stream=True, **options)

    def send(self, url: str, **options: Any) -> requests.Response:
        """A successful response, or a `Refusal`."""
        to_api = True
        for _ in range(10):
            to_api &= url.startswith(self.server.api + "/") or url == self.server.graphql
            response = self._patiently(url, to_api, options)
            if not response.is_redirect:
                break
            # A 301 leads to a moved repository, and a 302 to a signed link, which gets no token.
            to_api &= response.status_code != 302
            url = urljoin(url, response.headers["Location"])
        if response.status_code != 200:
            raise self._refusal(response, to_api)
        return response

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """`map`, a few at a time. After Ctrl-C, the work under way makes no further request."""
        try:
            yield from http.in_parallel(work, items, IN_FLIGHT)
        except (KeyboardInterrupt, GeneratorExit):
            self._pace.interrupt()
            raise

    def key(self, run: Row, what: str) -> str:
        """A cache key for something about a run. What is private is kept for one token alone."""
        shared = run["private"] is False
        who = "" if shared else hashlib.sha256(self.server.token.secret.encode()).hexdigest()
        # Raise the number when entries change their shape, so that older ones are not read.
        return f"github 4 {self.root.lower()} {who} {what}"

    def attempt_key(self, run: Row, what: str) -> str | None:
        """A cache key for something about one attempt. None while the attempt can still change."""
        finished = run["status"] == "completed"
        return self.key(run, f"{run['run_id']} {run['attempt']} {what}") if finished else None

    def _json(self, response: requests.Response) -> Any:
        with suppress(ValueError, RecursionError):
            return json.loads(self.server.token.hide(response.content))
        raise self._not_github()

    def _not_github(self) -> Refusal:
        return Refusal(
            f"{host_of(self.server.api)} did not answer as GitHub's API does. "
            "Check the address, GITHUB_API_URL and any proxy."
        )

    def _patiently(self, url: str, to_api: bool, options: dict[str, Any]) -> requests.Response:
        rest = to_api and url != self.server.graphql
        for waited in itertools.count():
            with self._slots:
                self._pace.take_turn(host_of(url), to_api=to_api, rest=rest)
                response = _request(
                    url, self.server.token if to_api else Token(), options, self._pace
                )
            said = self._said(response) if url == self.server.graphql or not response.ok else ""
            wait = self._pace.wait_for(response, said, rest=rest) if to_api else None
            if wait is None:
                break
            self._pace.hold(wait, in_vain=waited == WAITS)
        return response

    def _said(self, response: requests.Response) -> str:
        with suppress(Refusal):
            body = self._json(response)
            error = next(iter(fields.objects(fields.at(body, "errors"))), None)  # GraphQL's form
            message = fields.at(body, "message") or fields.at(error, "message")
            return words.shorten(fields.text(message) or "", 200)
        return ""

    def _refusal(self, response: requests.Response, to_api: bool) -> Refusal:
        status, token = response.status_code, self.server.token
        answer = " ".join(filter(None, [f"GitHub answered {status}", self._said(response)]))
        expiry = f" {_EXPIRY}" if "/actions/" in response.url else ""
        if to_api and status == 410:
            text = _EXPIRY
        elif not to_api or status not in (401, 403, 404):
            # A signed link's refusal says nothing about the token, or about what has expired.
            telling = status == 404 or status >= 500
            return Refusal(f"{answer.rstrip('.')}. Try again later.", status if telling else 0)
        elif status == 404 and token:
            text = (
                "GitHub did not find it. Check the address, and that the token in "
                f"{token.origin} can read this repository.{expiry}"
            )
        elif status == 404:
            text = (
                "GitHub did not find it. Check the address; if the repository is private, "
                f"{self.server.sign_in}.{expiry}"
            )
        elif not token:
            text = f"GitHub gives that only to those who sign in: {self.server.sign_in}."
        elif status == 401:
            text = f"GitHub rejected the token in {token.origin}. Renew it, or remove it."
            return self._pace.stop(Refusal(text, status))
        elif re.search("/check-(runs|suites)/", response.url):
            text = (
                f"{answer.rstrip('.')}. A fine-grained token cannot read annotations. Use a "
                "classic token or the login of gh; in a workflow, add `checks: read`."
            )
        else:
            text = (
                f"{answer.rstrip('.')}. Give the token in {token.origin} read access to this "
                "repository's actions, contents and pull requests."
            )
        return Refusal(text, status)


def _request(url: str, token: Token, options: dict[str, Any], pace: Pace) -> requests.Response:
    options = {"method": "GET", "headers": {"Accept": "application/vnd.github+json"}} | options
    if is_loopback(url):  # plain HTTP would show the token to a proxy
        options["proxies"] = {"http": None, "https": None, "all": None}
    try:
        # Without `auth`, requests would send the login in ~/.netrc, so an empty token is given too.
        response = http.request(url=url, auth=token.sign, allow_redirects=False, **options)
    except Refusal:
        raise
    except CiwheelsError as error:  # it names the host alone: a path may be part of a signed link
        pace.count(host_of(url), failed=True)
        raise Refusal(f"{host_of(url)}: {str(error).partition(': ')[2]}") from None
    pace.count(host_of(url), failed=response.status_code >= 500)
    return response


def recall(key: str | None) -> Any:
    data = cache.read(key) if key else None
    return None if data is None else json.loads(data)


def keep(key: str | None, value: object) -> None:
    if key:
        cache.write(key, json.dumps(value).encode())


def remembered(key: str | None, fetch: Callable[[], Result]) -> Result:
    """`fetch()`, through the cache unless the key is None."""
    value: Result | None = recall(key)
    if value is None:
        value = fetch()
        keep(key, value)
    return value
