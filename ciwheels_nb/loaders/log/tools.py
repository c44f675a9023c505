"""The images, compilers and packages that a log names, with their versions."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ...domain import words
from .lines import Log

_V = r"(?P<version>\d+(?:\.\d+)+)"
_IMAGE = r"(?P<tool>\S+?)[:@](?P<version>[^/\s]+)"
# The kind; a keyword; the tool, unless the pattern names it; the pattern.
_NAMED = (
    ("runner", b"Current runner version", "runner", rf"^Current runner version: '{_V}'"),
    ("action", b"Download action repo", "", r"'(?P<tool>[^@']+)@[^']+' \(SHA:(?P<version>\w{7})"),
    ("container", b"Starting container image ", "", rf"image {_IMAGE}\.\.\.$"),
    ("container", b"Status: Downloaded newer", "", rf" for {_IMAGE}$"),
    ("python", b"Successfully set up ", "", r"up (?P<tool>\w+) \((?P<version>[^)]+)\)"),
    ("compiler", b" compiler identification is ", "",
        r"The (?P<tool>\w+ compiler) identification is (?P<version>\w+ [\d.]+)"),
    ("compiler", b" compiler for the host machine", "",
        r"^(?P<tool>\S+ compiler) for the host machine: .*?\((?P<version>\S+ [\d.]+)"),
    ("compiler", b"gcc (", "gcc", rf"^\S*gcc \([^)]*\) {_V}"),
    ("compiler", b"clang version ", "clang", rf"^(?:\w+ )?clang version {_V}"),
    ("compiler", b"\\MSVC\\", "MSVC", rf"\\MSVC\\{_V}"),
    ("compiler", b"/Xcode_", "Xcode", rf"/Xcode_{_V}"),
    ("compiler", b"/opt/rh/", "gcc-toolset", r"/opt/rh/(?:gcc-|dev)toolset-(?P<version>\d+)"),
    ("compiler", b"rustc 1.", "rustc", rf"rustc {_V}\S* \("),
    ("cuda", b"Cuda compilation tools", "CUDA", rf", V{_V}"),
    ("cuda", b"Found CUDAToolkit", "CUDA", rf'version "{_V}"'),
    ("cuda", b"HIP version: ", "HIP", rf"^HIP version: {_V}"),
    ("tool", b"cibuildwheel version ", "cibuildwheel", rf"^cibuildwheel version {_V}"),
    ("tool", b"cmake version ", "CMake", rf"^cmake version {_V}"),
    ("tool", b" using CMake ", "CMake", rf" using CMake {_V}"),
    ("package", b" using CMake ", "scikit-build-core", rf"scikit-build-core {_V}"),
    ("crate", b"   Compiling ", "", rf"^Compiling (?P<tool>[\w-]+) v{_V}\S*$"),
)  # fmt: skip


def tools(log: Log) -> list[dict[str, str]]:
    """Rows of TOOLS. A tool that a job uses in several versions lists them all."""
    versions: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for kind, tool, version in (*_image(log), *_named(log), *_packages(log)):
        versions[kind, tool].add(version)
    return [
        {"kind": kind, "tool": tool, "version": ", ".join(sorted(found, key=words.natural))}
        for (kind, tool), found in sorted(versions.items())
    ]


def image(log: Log) -> tuple[int, str] | None:
    return next(((at, found[1]) for at, found in log.matches(b"Image: ", r"^Image: (\S+)$")), None)


def _image(log: Log) -> Iterator[tuple[str, str, str]]:
    if found := image(log):
        version = log.line(log.next_line(found[0])).partition("Version: ")[2]
        yield "runner", "image", f"{found[1]} {version}".strip()


def _named(log: Log) -> Iterator[tuple[str, str, str]]:
    for kind, keyword, tool, pattern in _NAMED:
        for _, found in log.matches(keyword, pattern):
            yield kind, tool or found["tool"], found["version"]
            if keyword[:1] in b"\\/":  # a path, which is in every command
                break


def _packages(log: Log) -> Iterator[tuple[str, str, str]]:
    """As pip, uv and build list them. The project's own wheel changes with every commit."""
    own = {
        _name(found[1]) for _, found in log.matches(b"repaired_wheel", r"[/\\]([\w.]+)-\S+\.whl")
    }
    installed = log.matches(b"Successfully installed ", r"^Successfully installed (.+)")
    pairs = [
        pair for _, f in installed for pair in re.findall(r"(?<!\S)(\S+?)-(\d[^\s-]*)(?!\S)", f[1])
    ]
    pairs += [f.groups() for _, f in log.matches(b"==", r"^[+-] ([\w.-]+)==(\d[\w.+!]*)$")]
    for name, version in pairs:
        if _name(name) not in own:
            yield "package", _name(name), version


def _name(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()
