"""A step's script as a list of commands, whether it is for bash, cmd or PowerShell."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from ...domain import knowledge
from .repository import join

UNKNOWN = "\0"  # in any text, a part that only a run knows
BUILTINS = ("cd", "pushd", "popd", "unset", "subshell-start", "subshell-end")

_NO, _MAYBE, _YES = 0.0, 0.5, 1.0  # so that `min` is "and", and `max` is "or"
_SEPARATORS = ("&&", "||", ";", "\n", "{", "}")
_SHELL = knowledge.read("checkout")["shell"]
_QUOTED = r"""'([^']*+)'|"((?:\\.|[^"\\])*+)\""""
_TOKEN = re.compile(
    rf"""#.*|&&|\|\||[;\n|]|\d?>>?|(?:{_QUOTED}|\$\{{[^}}\n]*+\}}|[^\s;&|<>()'"])++"""
)
_PIECE = re.compile(rf"""{_QUOTED}|([^'"]+)""")
_VARIABLE = re.compile(r"""\\(["$\\])|\$(?:env:)?(\w+)|\$\{(?:env:)?([^}]*+)\}|%(\w+)%""", re.I)
_WRITTEN = re.compile(r"(?m)^([\w-]+)(?:=(.*)|<<(.+)\n((?s:.*?))\n\3)$")


@lru_cache(4096)
def says(pattern: str, text: str) -> bool:
    """Whether `text` has one of the patterns in checkout.toml."""
    return bool(re.search(knowledge.read("checkout")["patterns"][pattern], text, re.I | re.M))


def commands(script: str, variables: Mapping[str, str]) -> Iterator[tuple[list[str], bool]]:
    """The words of each pipeline that may run, and whether it surely runs once.

    The caller may change `variables` between two pipelines.

    >>> list(commands("if [ $A = 1 ]; then a; else b; fi; c || d", {"A": "2"}))
    [(['b'], True), (['c'], True), (['d'], False)]
    """
    words: list[str] = []
    blocks: list[
        tuple[float, float]
    ] = []  # whether each runs; whether it or an earlier branch does
    guard, earlier, test = _YES, _NO, _MAYBE
    chained = False
    tokens = _tokens(script)
    redirects = _redirects(tokens)
    for place, token in enumerate(tokens):
        if token in _SEPARATORS and words:
            command = _expand(words, variables)
            runs = min([guard, *(block for block, _ in blocks)])
            is_test = words[0] in _SHELL["tests"]
            test = _test(command) if is_test and not chained else _MAYBE
            if command == ["exit", "0"]:
                blocks.insert(0, (_YES - runs, _YES))
            elif runs and not is_test:
                redirect = [] if says("silent", words[0]) else redirects.get(place, [])
                yield command + _expand(redirect, variables), runs == _YES
            chained = token in ("&&", "||")
            passed = min(guard, test if is_test else _YES)
            guard = {"&&": passed, "||": _YES - test}.get(token, _YES)
        if token == "{":  # after words, a function or a block of PowerShell's
            blocks.append((_MAYBE if words else guard, _YES))
        elif token in _SEPARATORS or (token in _SHELL["keywords"] and not words):
            if token in ("elif", "else", "fi", "done", "esac", "}") and blocks:
                earlier = blocks.pop()[1]
            if token == "if":
                earlier = _NO
            elif token in ("then", "else"):
                own = test if token == "then" else _YES
                blocks.append((min(own, _YES - earlier), max(own, earlier)))
            elif token in ("do", "case"):
                blocks.append((_MAYBE, _YES))
        else:
            words.append(token)
            continue
        words = []


@lru_cache(256)
def _tokens(script: str) -> list[str]:
    for pattern, replacement in _SHELL["rewrites"]:
        script = re.sub(pattern, replacement, script)
    return [found[0] for found in _TOKEN.finditer(script + "\n") if found[0][0] != "#"]


def _redirects(tokens: list[str]) -> dict[int, list[str]]:
    """For each place in a block such as `{ …; } >> $GITHUB_ENV`, the block's redirection."""
    found: dict[int, list[str]] = {}
    starts = []
    for place, token in enumerate(tokens):
        is_first = not place or tokens[place - 1] in (*_SEPARATORS, *_SHELL["keywords"])
        if token == "{" or (is_first and token in ("if", "do", "case")):
            starts.append(place)
        elif starts and (token == "}" or (is_first and token in ("fi", "done", "esac"))):
            start, after = starts.pop(), tokens[place + 1 : place + 3]
            if re.match(r">>? \S*GITHUB_(ENV|OUTPUT)", " ".join(after)):
                found = dict.fromkeys(range(start, place + 1), after) | found
    return found


def _test(command: list[str]) -> float:
    """Only comparisons of known text are decided."""
    match [word for word in command[1:] if word not in ("]", "]]")]:
        case operands if UNKNOWN in "".join(operands):
            return _MAYBE
        case ["-n" | "-z" as operator, value]:
            return bool(value) == (operator == "-n")
        case [left, "=" | "==" | "!=" as operator, right]:
            return fnmatchcase(left, right) != (operator == "!=")
    return _MAYBE


def _expand(words: list[str], variables: Mapping[str, str]) -> list[str]:
    """Without quotation marks, and with the variables filled in."""

    def value(found: re.Match[str]) -> str:
        return found[1] or variables.get(found[2] or found[3] or found[4], UNKNOWN)

    expanded = []
    for word in words:
        pieces = _PIECE.findall(word)
        text = "".join(kept + _VARIABLE.sub(value, quoted + bare) for kept, quoted, bare in pieces)
        expanded += text.split() if word[0] == "$" else [text[:100_000]]
    return expanded


def builtin(
    words: list[str],
    mark: str,
    folder: str,
    variables: dict[str, str],
    saved: list[tuple[str, dict[str, str]]],
) -> str:
    """Take one of BUILTINS, and give the folder after it. `mark` is UNKNOWN if it may not run.

    `saved` holds what `popd` and the end of a subshell go back to.
    """
    verb = words[0]
    if verb in ("pushd", "subshell-start"):
        saved.append((folder, dict(variables)))
    if verb in ("cd", "pushd"):
        return join(folder, words[-1] + mark)
    if verb == "unset":
        for name in variables.keys() & words[1:]:
            del variables[name]
            if mark:
                variables[name] = mark
    elif verb in ("popd", "subshell-end") and saved:
        folder, before = saved.pop()
        if verb == "subshell-end":
            variables.clear()
            variables |= before
    return folder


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


def edited(words: list[str]) -> list[str]:
    """The TOML files that a command writes to, unless it only sets a version."""
    line = " ".join(words)
    files = [word for word in words if word.endswith(".toml")]
    if says("edits_in_place", line):
        edits = [word for word in words[1:] if word and word[0] != "-" and word not in files]
        return [] if all(says("sets_version", edit) for edit in edits) else files
    if says("moves_files", line):  # perhaps into a folder
        return [words[-1], *(f"{words[-1]}/{file.rpartition('/')[2]}" for file in files[:1])]
    return re.findall(r"(?:>|\btee) (\S+\.toml)", line)


def telling_line(script: str) -> str:
    """The line by which a reader knows what a script does to the wheels."""
    lines = [line.strip() for line in script.splitlines() if not says("preamble", line)]
    patterns = ("runs_a_tool", "by_hand", "compiles", "chooses", "builds")
    return next((line for name in patterns for line in lines if says(name, line)), script)


def is_among(identifier: str, paths: list[str]) -> bool:
    """Whether globs take a wheel, as far as the Pythons and platforms in them tell.

    >>> is_among("cp313-win32", ["dist/*.whl", "!dist/*win32*"])
    False
    """
    taken = False
    for path in paths:
        tags = re.findall(_SHELL["tags"], path.rpartition("/")[2]) if "*" in path else []
        if all(tag in identifier for tag in tags) and (tags or path[0] != "!"):
            taken = path[0] != "!"
    return taken


def assignments(text: str) -> tuple[dict[str, str], bool]:
    """What GITHUB_ENV or GITHUB_OUTPUT sets, and whether that is all that it holds."""
    values = {name: line or block for name, line, _, block in _WRITTEN.findall(text)}
    return values, not _WRITTEN.sub("", text).strip()
