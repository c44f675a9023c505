"""A step's script as a list of commands, whether it is for bash, cmd or PowerShell."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from ...domain import knowledge

UNKNOWN = "\0"  # in any text, a part that only a run knows

_SHELL = knowledge.read("checkout")["shell"]
_QUOTED = r"""'([^']*+)'|"((?:\\.|[^"\\])*+)\""""
_TOKEN = re.compile(
    rf"""#.*|&&|\|\||[;\n|]|\d?>>?|(?:{_QUOTED}|\$\{{[^}}\n]*+\}}|[^\s;&|<>()'"])++"""
)
_PIECE = re.compile(rf"""{_QUOTED}|([^'"]+)""")
_VARIABLE = re.compile(r"""\\(["$\\])|\$(?:env:)?(\w+)|\$\{(?:env:)?([^}]*+)\}|%(\w+)%""", re.I)
_WRITTEN = re.compile(r"(?m)^([\w-]+)(?:=(.*)|<<(.+)\n((?s:.*?))\n\3)$")


def says(pattern: str, text: str) -> bool:
    """Whether `text` has one of the patterns in checkout.toml."""
    return bool(re.search(knowledge.read("checkout")["patterns"][pattern], text, re.I | re.M))


@lru_cache(256)
def commands(script: str) -> list[tuple[list[str], bool]]:
    """The words of each pipeline as they are written, and whether it surely runs once.

    >>> commands("cd src; if [ -f a ]; then make; fi")
    [(['cd', 'src'], True), (['if', '[', '-f', 'a', ']'], False), (['make'], False)]
    """
    for pattern, replacement in _SHELL["rewrites"]:
        script = re.sub(pattern, replacement, script)
    found = []
    words: list[str] = []
    blocks: list[bool] = []  # for each open block, whether it is a branch, a loop or a function
    guarded = False
    for token in (match[0] for match in _TOKEN.finditer(script + "\n")):
        if token in ("&&", "||", ";", "\n", "{", "}") and words:
            found.append((words, not (guarded or any(blocks) or words[0] == "if")))
            guarded = token == "||" or (token == "&&" and (guarded or words[0] in _SHELL["tests"]))
            if words == ["exit", "0"]:
                blocks.insert(0, True)
        if token == "{" or (token in _SHELL["opens"] and not words):
            blocks.append(token != "{" or bool(words))
        elif token == "}" or (token in _SHELL["closes"] and not words):
            del blocks[-1:]
        elif token not in ("&&", "||", ";", "\n", "else") and token[0] != "#":
            words.append(token)
            continue
        words = []
    return found


def expand(words: list[str], variables: Mapping[str, str]) -> list[str]:
    """Without quotation marks, and with the variables filled in."""

    def value(found: re.Match[str]) -> str:
        return found[1] or variables.get(found[2] or found[3] or found[4], UNKNOWN)

    expanded = []
    for word in words:
        pieces = _PIECE.findall(word)
        text = "".join(kept + _VARIABLE.sub(value, quoted + bare) for kept, quoted, bare in pieces)
        expanded += text.split() if word[0] == "$" else [text[:100_000]]
    return expanded


def options(words: list[str], tool: str) -> dict[str, str]:
    """A tool's options by name, with its other arguments under "".

    >>> options(["--archs=x86", "--allow-empty", "src"], "cibuildwheel")
    {'archs': 'x86', 'allow-empty': '', '': 'src'}
    """
    names = knowledge.read("checkout")["options"][tool]
    found: dict[str, list[str]] = defaultdict(list)
    name = ""
    for word in words:
        if word in ("|", ">", ">>", "2>", "--"):
            break
        if word.startswith("-"):
            option, _, word = word.partition("=")
            name = names.get(option, "")
            found[name or option.lstrip("-")] += []
        if word:
            found[name].append(word)
            name = name if name == "interpreter" else ""  # the one option with several values
    return {name: " ".join(values) for name, values in found.items()}


def written(words: list[str], file: str) -> str:
    """What a command adds to a file."""
    if "|" in words:
        return UNKNOWN
    return " ".join(w for w in words if w != file and w.lower() not in _SHELL["writing"])


def assignments(text: str) -> tuple[dict[str, str], bool]:
    """What GITHUB_ENV or GITHUB_OUTPUT sets, and whether that is all that it holds."""
    values = {name: line or block for name, line, _, block in _WRITTEN.findall(text)}
    return values, not _WRITTEN.sub("", text).strip()
