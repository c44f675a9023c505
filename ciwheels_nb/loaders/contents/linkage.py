"""What a binary is built for, and what it asks of the system's loader.

The layouts are those of the System V ABI, Apple's `mach-o/loader.h` and Microsoft's "PE Format".
"""

import struct
from collections.abc import Iterable, Iterator
from typing import Any

from ...domain import knowledge
from . import sections
from .image import Image, MalformedError

SYMBOL_BYTES = 1 << 28  # of symbols, or of their names; TensorFlow has tens of megabytes
MOST = 10_000  # libraries, versions or imports from one library
NAME_BYTES = 512

_MACHINES = knowledge.read("binaries")["machines"]
_PYTHON = (b"Py", b"_Py")
_DYNAMIC, _SYMBOLS, _VERSION_NEEDS = 6, 11, 0x6FFFFFFE  # kinds of ELF section
_DYLIB = (0xC, 0x8000001F, 0x80000023)  # loaded, re-exported or upward; a weak one may be absent
_MINIMUM = {0x24: "macos", 0x25: "ios"}  # the load commands from before LC_BUILD_VERSION
_APPLE = {1: "macos", 2: "ios", 7: "ios"}


def describe(image: Image, binary_format: str) -> Iterator[tuple[str, Any]]:
    """Columns of `members`, one by one, so that the first survive an error in the rest."""
    if reader := {"elf": _elf, "macho": _macho, "pe": _pe}.get(binary_format):
        yield from reader(image)


def _arch(key: str) -> str:
    return str(_MACHINES.get(key, "another architecture"))


def _name(strings: bytes, offset: int) -> str:
    return strings[offset : offset + NAME_BYTES].partition(b"\0")[0].decode(errors="replace")


def _name_at(image: Image, offset: int) -> str:
    return _name(image.read(offset, min(NAME_BYTES, image.size - offset)), 0)


def _python_names(strings: bytes, offsets: Iterable[int]) -> list[str]:
    return [_name(strings, at) for at in set(offsets) if strings.startswith(_PYTHON, at)][:MOST]


def _elf(image: Image) -> Iterator[tuple[str, Any]]:
    order, is_wide = sections.elf_layout(image)
    (machine,) = image.unpack(order + "H", 18)
    yield "os", "linux"
    yield "arches", [_arch(f"elf{64 if is_wide else 32}{order} {machine}")]
    every = sections.elf_sections(image)
    by_kind = {section.kind: section for section in every}
    if _DYNAMIC not in by_kind or by_kind[_DYNAMIC].link >= len(every):
        return  # it is linked statically
    names = every[by_kind[_DYNAMIC].link]
    strings = sections.table(image, names.start, names.size, SYMBOL_BYTES)

    def entries(kind: int, layout: str) -> Iterator[tuple[int, ...]]:
        if section := by_kind.get(kind):
            size = section.size - section.size % struct.calcsize(order + layout)
            data = sections.table(image, section.start, size, SYMBOL_BYTES)
            yield from struct.iter_unpack(order + layout, data)

    needed = [at for tag, at in entries(_DYNAMIC, "QQ" if is_wide else "II") if tag == 1]
    loaders = [_name_at(image, s.start) for s in every if s.name.startswith(b".interp\0")]
    yield "libraries", [_name(strings, at) for at in needed[:MOST]] + loaders
    if needs := by_kind.get(_VERSION_NEEDS):
        yield "symbol_versions", _version_needs(image, order, needs, strings)
    symbols = [
        symbol
        for symbol in entries(_SYMBOLS, "IBxH16x" if is_wide else "I8xBxH")
        if strings.startswith(_PYTHON, symbol[0])
    ]
    # A symbol without a section is an import, which may stay unresolved if it is weak.
    imports = (at for at, info, section in symbols if not section and info >> 4 != 2)
    yield "python_imports", sorted(_python_names(strings, imports))
    yield "python_exports", sorted(_python_names(strings, (at for at, _, s in symbols if s)))


def _version_needs(
    image: Image, order: str, section: sections.ElfSection, strings: bytes
) -> list[str]:
    """A linked list of libraries, each with a linked list of versions."""
    found: list[str] = []
    offset = section.start
    for _ in range(min(section.info, MOST)):
        count, library, to_version, to_next = image.unpack(order + "2xHIII", offset)
        if len(found) + count > MOST:
            raise MalformedError("it needs too many versions of symbols")
        at = offset + to_version
        for _ in range(count):
            version, step = image.unpack(order + "8xII", at)
            found.append(f"{_name(strings, version)}@{_name(strings, library)}")
            at += step
        offset += to_next
    return found


def _macho(image: Image) -> Iterator[tuple[str, Any]]:
    system, oldest = "macos", {}
    libraries, imports, exports = set(), set(), set()
    for base, symbol_size, commands in sections.macho_slices(image):
        version = 0
        for command, offset in commands:
            if command in _DYLIB:
                libraries.add(_name_at(image, offset + image.unpack("<8xI", offset)[0]))
            elif command in _MINIMUM:
                system, (version,) = _MINIMUM[command], image.unpack("<8xI", offset)
            elif command == 0x32 and not version:  # LC_BUILD_VERSION; a second is for Catalyst
                platform, version = image.unpack("<8xII", offset)
                system = _APPLE.get(platform, "another system")
        for offset in [at for command, at in commands if command == 0x2][:1]:  # LC_SYMTAB
            start, count, names, size = image.unpack("<8x4I", offset)
            strings = sections.table(image, base + names, size, SYMBOL_BYTES)
            data = sections.table(image, base + start, count * symbol_size, SYMBOL_BYTES)
            # Each name has a leading underscore. Type 0x1 is an import, and 0xF an export.
            symbols = [
                (at + 1, kind, flags)
                for at, kind, flags in struct.iter_unpack(f"<IBxH{symbol_size - 8}x", data)
                if strings.startswith(_PYTHON, at + 1)
            ]
            required = (at for at, kind, flags in symbols if kind == 0x1 and not flags & 0x40)
            imports.update(_python_names(strings, required))
            exports.update(_python_names(strings, (at for at, kind, _ in symbols if kind == 0xF)))
        (cpu,) = image.unpack("<4xI", base)
        oldest[_arch(f"macho {cpu:#x}")] = f"{version >> 16}.{version >> 8 & 0xFF}"
    yield "os", system
    yield "arches", list(oldest)
    yield "oldest_os", list(oldest.values())
    yield "libraries", sorted(libraries)
    yield "python_imports", sorted(imports)
    yield "python_exports", sorted(exports)


def _pe(image: Image) -> Iterator[tuple[str, Any]]:
    header, rows = sections.pe_sections(image)
    machine, magic = image.unpack("<4xH18xH", header)
    yield "os", "windows"
    yield "arches", [_arch(f"pe {machine:#x}")]
    is_wide = magic == 0x20B
    exports, imports = image.unpack("<I4xI", header + (136 if is_wide else 120))

    def place(address: int) -> int:
        """Where an address in memory lies in the file."""
        for _, _, first, size, start in rows[:96]:  # the most that Windows loads
            if first <= address < first + size:
                return start + address - first
        raise MalformedError("its imports or exports lie outside its sections")

    def until_zero(address: int, layout: str) -> Iterator[tuple[int, ...]]:
        for index in range(MOST if address else 0):
            entry = image.unpack(layout, place(address) + index * struct.calcsize(layout))
            if not any(entry):
                return
            yield entry

    # Windows ignores the case of a library's name.
    lookups = {
        _name_at(image, place(name)).lower(): lookup or bound
        for lookup, name, bound in until_zero(imports, "<I8xII")
    }
    yield "libraries", list(lookups)
    python = next((lookups[name] for name in lookups if name.startswith("python3")), 0)
    thunks = until_zero(python, "<Q" if is_wide else "<I")
    # An entry with its top bit set imports by number. A name follows a hint of two bytes.
    yield "python_imports", [_name_at(image, place(at) + 2) for (at,) in thunks if at < 1 << 31]
    count, names = image.unpack("<24xI4xI", place(exports)) if exports else (0, 0)
    addresses = image.unpack(f"<{min(count, 0xFFFF)}I", place(names)) if count else ()
    exported = (_name_at(image, place(address)) for address in addresses)
    yield "python_exports", [name for name in exported if name.startswith(("Py", "_Py"))]
