"""Real extension modules for any platform, from Zig's C compiler, and whole wheels around them.

    make_wheel(tmp_path, "cp312-cp312-manylinux_2_17_x86_64")  # a good one
    make_wheel(tmp_path, tag, {"demo/_core.so": binary("aarch64-linux")})

The libraries that a binary links to are stubs, so nothing is compiled but a few lines.
"""

import base64
import hashlib
import subprocess
import tempfile
import zipfile
from functools import cache
from importlib.resources import files
from pathlib import Path

from packaging.tags import parse_tag

ZIG = str(files("ziglang") / "zig")
GLIBC, MUSL = "libc.so.6:GLIBC_2.17", "libc.musl-x86_64.so.1"


@cache
def binary(target, *, needs=(), uses=("PyLong_FromLong",), exports="PyInit__core"):
    """A shared library for "x86_64-linux", "aarch64-macos.11.0" or "x86-windows".

    `needs` are libraries, on Linux perhaps with a version: "libc.so.6:GLIBC_2.34". `uses` are the
    functions that it calls in Python; on Windows they come from the Python DLL in `needs`.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        own = [list(uses) if "python" in need else [f"f{n}"] for n, need in enumerate(needs)]
        stubs = [_stub(folder, target, *pair) for pair in zip(needs, own, strict=True)]
        calls = [*uses, *(functions[0] for functions in own)]
        source = "".join(f"void {call}(void);" for call in calls)
        source += "__declspec(dllexport) " if "windows" in target else ""
        source += f"void {exports}(void) {{ {''.join(f'{call}();' for call in calls)} }}"
        if "windows" in target:
            source += "int _DllMainCRTStartup(void) { return 1; }"
        flags = {
            "macos": ["-undefined", "dynamic_lookup"],
            "ios": ["-undefined", "dynamic_lookup"],
            "windows": ["-Wl,--entry=_DllMainCRTStartup"],
        }.get(target.split("-")[1].partition(".")[0], [])
        return _compile(folder, target, source, "out", *stubs, *flags).read_bytes()


def _stub(folder, target, need, functions):
    library, _, version = need.partition(":")
    own = functions[0]
    if "windows" in target:
        (folder / "stub.def").write_text("\n".join([f"LIBRARY {library}", "EXPORTS", *functions]))
        machine = {"x86": "i386", "x86_64": "i386:x86-64", "aarch64": "arm64"}[target.split("-")[0]]
        _zig(folder, "dlltool", "-m", machine, "-d", "stub.def", "-l", f"{own}.lib")
        return folder / f"{own}.lib"
    source = f"void {own}(void) {{}}"
    if "macos" in target:
        return _compile(folder, target, source, f"{own}.dylib", "-install_name", library)
    (folder / f"{own}.map").write_text(f"{version} {{ global: {own}; }};")
    flags = [f"-Wl,-soname,{library}", f"-Wl,--version-script={own}.map"]
    return _compile(folder, target, source, f"{own}.so", *flags)


def _compile(folder, target, source, output, *flags):
    (folder / "source.c").write_text(source)
    plain = ["-shared", "-nostdlib", "-O1", "-s", "-fno-stack-protector"]
    _zig(folder, "cc", "-target", target, *plain, "source.c", *flags, "-o", output)
    return folder / output


def _zig(folder, *arguments):
    done = subprocess.run([ZIG, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def universal(*slices):
    """What `lipo -create` makes."""
    head, body = b"\xca\xfe\xba\xbe" + len(slices).to_bytes(4), b""
    for one in slices:
        fields = (int.from_bytes(one[4:8], "little"), 0, 16384 + len(body), len(one), 14)
        head += b"".join(field.to_bytes(4) for field in fields)
        body += one + bytes(-len(one) % 16384)
    return head.ljust(16384, b"\0") + body


def module_for(tag):
    """The path and the bytes of a `demo._core` that fits a tag for one platform."""
    python, abi, platform = str(min(parse_tag(tag), key=str)).split("-")
    arch = "aarch64" if platform.endswith(("arm64", "aarch64")) else "x86_64"
    number = "3" if abi == "abi3" else abi[2:]
    if platform.startswith("win"):
        target = "x86-windows" if platform == "win32" else f"{arch}-windows"
        suffix = ".pyd" if abi == "abi3" else f".{abi}-{platform}.pyd"
        return {f"demo/_core{suffix}": binary(target, needs=(f"python{number}.dll",))}
    if platform.startswith("macosx"):
        version = ".".join(platform.split("_")[1:3])
        intel, arm = binary(f"x86_64-macos.{version}"), binary("aarch64-macos.11.0")
        code = (
            universal(intel, arm)
            if "universal" in platform
            else arm
            if "arm" in platform
            else intel
        )
        system = "darwin"
    else:
        is_musl = platform.startswith("musl")
        code = binary(f"{arch}-linux", needs=(MUSL if is_musl else GLIBC,))
        system = f"{arch}-linux-{'musl' if is_musl else 'gnu'}"
    suffix = "abi3" if abi == "abi3" else f"cpython-{python[2:]}{'t' * abi.endswith('t')}-{system}"
    return {f"demo/_core.{suffix}.so": code}


def make_wheel(folder, tag, members=None, *, version="1.0", metadata="", after=None):
    """A whole wheel of `demo`, by default with a module that fits `tag`.

    `metadata` is more lines of METADATA. `after` changes members once RECORD is written, and
    removes those that it gives as None.
    """
    if members is None:
        members = {} if tag.endswith("-any") else module_for(tag)
    info = f"demo-{version}.dist-info"
    tags = "".join(f"Tag: {one}\n" for one in sorted(map(str, parse_tag(tag))))
    contents = {
        "demo/__init__.py": b"",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: demo\nVersion: {version}\n{metadata}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\n{tags}",
    } | members
    record = f"{info}/RECORD,,\n"
    for path, content in contents.items():
        data = content.encode() if isinstance(content, str) else content
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
        record += f"{path},sha256={digest},{len(data)}\n"
    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"demo-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, content in (contents | {f"{info}/RECORD": record} | (after or {})).items():
            if content is not None:
                archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
    return wheel
