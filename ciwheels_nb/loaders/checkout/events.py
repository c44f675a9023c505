"""The events that may make a release, as the `github` and `inputs` contexts of each."""

import re
from collections.abc import Iterator
from typing import Any

from ...domain import knowledge
from ..expression.evaluation import Contexts
from ..expression.values import Open, Partial, text
from ..workflow.jobs import Spec, mapping
from .project import at, strings
from .shell import says

_GITHUB = Open(frozenset({"github"}))
_INPUTS = Open(frozenset({"inputs"}))
_MANUAL = ("workflow_dispatch", "workflow_call")


def triggers(workflow: Spec) -> dict[str, Any]:
    on = workflow.get("on")
    return on if isinstance(on, dict) else dict.fromkeys(strings(on))


def of_a_release(workflow: Spec, written: str) -> Iterator[Contexts]:
    """Each way to start the workflow, the likeliest first. `written` is its text."""
    on = triggers(workflow)
    # Conditions that name a repository keep forks from releasing.
    named = re.search(r"github\.repository *[=!]= *'(.+?)'", written)
    owner = re.search(r"repository_owner *[=!]= *'(.+?)'", written)
    repo = named[1] if named else f"{owner[1]}/" if owner else None
    prefixes = dict.fromkeys(["v", *re.findall(r"'refs/tags/([\w/-]+)'", written)])
    tags = [f"refs/tags/{prefix}1.0.0" for prefix in prefixes]
    branches = ["refs/heads/main", *re.findall(r"'(refs/heads/.+?)'", written)[:3]]
    filters = " ".join(mapping(on.get("push")))
    for name in knowledge.read("checkout")["events"]["order"]:
        if name == "tag" and "push" in on and ("tags" in filters or "branches" not in filters):
            yield from (contexts("push", tag, repo, {}, on) for tag in tags)
        elif name in on:
            refs = tags if name == "release" else tags[:1] if name in _MANUAL else []
            for ref in refs if name == "release" else refs + branches:
                yield contexts(name, ref, repo, inputs(on[name], ticked=False), on)


def inputs(trigger: Any, *, ticked: bool) -> dict[str, Any]:
    """The defaults of a manual run; or else with every box ticked that may release more."""
    found = {}
    for name, spec in mapping(at(trigger, "inputs")).items():
        fallback = next(iter(strings(spec, "options")), _INPUTS if at(spec, "required") else "")
        found[name] = mapping(spec).get("default", fallback)
        if at(spec, "type") == "boolean":
            found[name] = not says("rehearsal", name) if ticked else text(found[name]) == "true"
    return found


def contexts(
    name: str, ref: str | None, repo: str | None, given: Any, on: dict[str, Any]
) -> Contexts:
    """`ref` and `repo` are None where they are not known."""
    kind, short = (ref or "refs//").split("/", 2)[1:]
    event = {
        "ref": ref or _GITHUB,
        "action": next(iter(strings(on, name, "types")), "published")
        if name == "release"
        else None,
        "repository": Partial({"fork": False, "default_branch": "main"}, _GITHUB),
        # The event has each input as text.
        "inputs": {
            key: text(value) if isinstance(value, bool) else value for key, value in given.items()
        }
        if isinstance(given, dict)
        else given,
        "release": Partial({"tag_name": short, "prerelease": False, "draft": False}, _GITHUB)
        if name == "release"
        else None,
    }
    github = {
        "event_name": name,
        "event": event if kind == "tags" or name in _MANUAL else Partial(event, _GITHUB),
        "workspace": ".",
    }
    if ref:
        github |= {
            "ref": ref,
            "ref_name": short,
            "ref_type": "tag" if kind == "tags" else "branch",
            "head_ref": "",
            "base_ref": "",
        }
    if repo:
        github |= {"repository": repo, "repository_owner": repo.partition("/")[0]}
    return {"github": Partial(github, _GITHUB), "inputs": given}
