"""The events that may make a release, as the `github` and `inputs` contexts of each."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...domain import knowledge
from ..expression.evaluation import Contexts
from ..expression.values import Open, Partial, text
from ..workflow.jobs import mapping
from .project import at, strings
from .shell import says

_GITHUB = Open(frozenset({"github"}))
_INPUTS = Open(frozenset({"inputs"}))
_REF_TYPES = {"tags": "tag", "heads": "branch", "pull": "branch"}
_MANUAL = ("workflow_dispatch", "workflow_call")


class Event(NamedTuple):
    name: str
    ref: str | None  # None where it is not known, as for `repo`
    repo: str | None
    inputs: Any = None
    action: Any = None

    @property
    def contexts(self) -> Contexts:
        kind, short = (self.ref or "refs//").split("/", 2)[1:]
        payload: dict[str, Any] = {
            "action": self.action,
            "repository": Partial({"fork": False}, _GITHUB),
            "inputs": self.inputs,
        }
        if isinstance(self.inputs, dict):  # the payload has true and false as text
            flags = {key: text(flag) for key, flag in self.inputs.items() if isinstance(flag, bool)}
            payload["inputs"] = self.inputs | flags
        if kind == "tags":  # all that matters is that a tag is not that branch
            payload["repository"]["default_branch"] = "main"
        if self.name == "release":
            final = {"tag_name": short, "prerelease": False, "draft": False}
            payload["release"] = Partial(final, _GITHUB)
        # A tag and a manual run have no pull request, and no commit message that asks for wheels.
        is_whole = kind == "tags" or self.name in _MANUAL
        github: dict[str, Any] = {
            "event_name": self.name,
            "event": payload if is_whole else Partial(payload, _GITHUB),
            "workspace": ".",
        }
        if self.ref:
            payload["ref"] = self.ref
            github |= {"ref": self.ref, "ref_name": short, "ref_type": _REF_TYPES.get(kind)}
        if self.repo:
            github |= {"repository": self.repo, "repository_owner": self.repo.partition("/")[0]}
        if not self.name.startswith("pull_request"):
            github |= {"head_ref": "", "base_ref": ""}
        return {"github": Partial(github, _GITHUB), "inputs": self.inputs}


def of_run(run: dict[str, Any]) -> Event:
    name, branch = run["event"] or "", run["branch"] or ""
    ref = None
    # GitHub does not say whether a run's `head_branch` is a tag.
    if name.startswith("pull_request"):
        ref = "refs/pull/0/merge"
    elif name == "release" or re.fullmatch(r"v?\d+(\.\d+)+([a-w]+\d*)?", branch):
        ref = f"refs/tags/{branch}"
    elif not re.search(r"\d", branch):
        ref = f"refs/heads/{branch}"
    return Event(name, ref, run["repo"], _INPUTS if name in _MANUAL else None, _GITHUB)


def of_a_release(on: Any, written: str) -> Iterator[Event]:
    """Each way to start a workflow, the likeliest first. `written` is its text."""
    on = on if isinstance(on, dict) else dict.fromkeys(strings(on))
    # Conditions that name a repository keep forks from releasing.
    named = re.findall(r"github\.repository(_owner)? *[=!]= *'(.+?)'", written)
    repo = min(named)[1] if named else None
    prefixes = ["v", *re.findall(r"'refs/tags/([\w/-]+)'", written)]
    tags = [f"refs/tags/{prefix}1.0.0" for prefix in dict.fromkeys(prefixes)][:4]
    branches = ["refs/heads/main", *re.findall(r"'(refs/heads/.+?)'", written)]
    filters = " ".join(mapping(on.get("push")))
    takes_tags = "tags" in filters or "branches" not in filters
    for name, is_for_a_tag in knowledge.read("checkout")["events"]["order"]:
        if name in on and (takes_tags or not is_for_a_tag or name != "push"):
            action = next(iter(strings(on, name, "types")), "published")
            for ref in tags if is_for_a_tag else list(dict.fromkeys(branches))[:4]:
                yield Event(name, ref, repo, inputs(on[name], ticked=False), action)


def inputs(trigger: Any, *, ticked: bool) -> dict[str, Any]:
    """The defaults of a manual run; or else with every box ticked that may release more."""
    found = {}
    for name, spec in mapping(at(trigger, "inputs")).items():
        fallback = next(iter(strings(spec, "options")), _INPUTS if at(spec, "required") else "")
        found[name] = mapping(spec).get("default", fallback)
        if at(spec, "type") == "boolean":
            found[name] = not says("rehearsal", name) if ticked else text(found[name]) == "true"
    return found
