"""Where GPU code, debug data and symbols lie in an ELF, Mach-O or PE file.

Only the section tables are read. pyelftools and pefile take twenty to thirty times as long over
them: with the import, about half as much again to inspect SciPy, or CuPy for Windows. macholib
opens only a path, and most members here are never written to one.
"""

import struct
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from .image import Image, MalformedError

TABLE_BYTES = 1 << 23  # of section headers, their names, or load commands
CUDA_MACHINE = 190
FAT_SLICES = 20  # a Java class file has the same magic, and a number of 45 or more here

# Sections by name. PE cuts a name to eight characters.
_PARTS = {
    ".nv_fatbin": "cuda",
    ".nv_fatb": "cuda",
    "__nv_relfatbin": "relocatable",
    "__nv_rel": "relocatable",
    ".hip_fatbin": "rocm",
    ".hip_fat": "rocm",
    ".symtab": "symbol",
    ".strtab": "symbol",
    ".note.nv.tkinfo": "tool",
}
_DEBUG = (".debug", ".zdebug", ".rela.debug", ".rel.debug", ".stab", ".gdb_index")
_MACHO = {b"\xcf\xfa\xed\xfe": True, b"\xce\xfa\xed\xfe": False}  # whether it is 64-bit
_FAT = {b"\xca\xfe\xba\xbe": ">8xII4x", b"\xca\xfe\xba\xbf": ">8xQQ8x"}


class Span(NamedTuple):
    start: int
    end: int
    part: str


class ElfSection(NamedTuple):
    name: bytes  # and whatever follows its NUL
    kind: int
    start: int
    size: int
    link: int  # the section that holds its strings
    info: int


class Slice(NamedTuple):
    base: int
    symbol_size: int
    commands: list[tuple[int, int]]  # each load command, and where it is


class NoSectionsError(MalformedError):
    """A program needs no sections to run, and packers such as UPX leave none."""


def format_of(head: bytes) -> str | None:
    if head[:4] == b"\x7fELF":
        return "cubin" if int.from_bytes(head[18:20], "little") == CUDA_MACHINE else "elf"
    if head[:4] in _MACHO or (head[:4] in _FAT and int.from_bytes(head[4:8]) < FAT_SLICES):
        return "macho"
    return "pe" if head[:2] == b"MZ" else "fatbin" if head[:4] == b"\x50\xed\x55\xba" else None


def spans(image: Image, binary_format: str) -> list[Span]:
    if binary_format == "fatbin":
        return [Span(0, image.size, "cuda")]
    reader = {"elf": _elf, "cubin": _elf, "macho": _macho, "pe": _pe}[binary_format]
    found = sorted(span for span in reader(image) if span.end > span.start)
    for span in found:
        image.check(span.start, span.end - span.start)
    if any(after.start < before.end for before, after in pairwise(found)):
        raise MalformedError("its sections overlap")
    return found


def _named(name: bytes, start: int, size: int) -> Iterator[Span]:
    text = name.partition(b"\0")[0].decode("latin-1")
    if part := "debug" if text.startswith(_DEBUG) else _PARTS.get(text):
        yield Span(start, start + size, part)


def table(image: Image, offset: int, size: int, most: int = TABLE_BYTES) -> bytes:
    if size > most:
        raise MalformedError("one of its tables is too large")
    return image.read(offset, size)


def elf_layout(image: Image) -> tuple[str, bool]:
    """Its byte order as `struct` spells it, and whether it is 64-bit."""
    bits, order = image.read(4, 2)
    return ">" if order == 2 else "<", bits == 2


def elf_sections(image: Image) -> list[ElfSection]:
    order, is_wide = elf_layout(image)
    header, entry = ("40xQ12xHH", "II16xQQII16x") if is_wide else ("32xI12xHH", "II8xIIII8x")
    offset, count, names_index = image.unpack(order + header, 0)
    if not offset:
        raise NoSectionsError("it has no table of sections")
    layout = struct.Struct(order + entry)
    # Numbers too large for the header are kept in the first section.
    *_, large_count, large_index, _ = image.unpack(layout.format, offset)
    names_index = large_index if names_index == 0xFFFF else names_index
    rows = list(layout.iter_unpack(table(image, offset, (count or large_count) * layout.size)))
    if names_index >= len(rows):
        raise MalformedError("its sections have no names")
    names = table(image, *rows[names_index][2:4])
    return [ElfSection(names[name : name + 32], *rest) for name, *rest in rows]


def _elf(image: Image) -> Iterator[Span]:
    for section in elf_sections(image):
        if section.kind != 8:  # SHT_NOBITS takes no room in the file
            yield from _named(section.name, section.start, section.size)


def pe_sections(image: Image) -> tuple[int, list[tuple[bytes, int, int, int, int]]]:
    """Where its PE header is, and each section's name, size and address in memory, size, start."""
    (header,) = image.unpack("<I", 0x3C)
    magic, count, optional = image.unpack("<4s2xH12xH", header)
    if magic != b"PE\0\0":
        raise MalformedError("it has no PE header")
    rows = image.read(header + 24 + optional, 40 * count)
    return header, list(struct.iter_unpack("<8s4I16x", rows))


def _pe(image: Image) -> Iterator[Span]:
    header, rows = pe_sections(image)
    symbols, symbol_count = image.unpack("<12xII", header)
    strings = symbols + 18 * symbol_count
    if symbols:  # MinGW leaves a COFF symbol table, and the sections' long names after it
        yield Span(symbols, strings + image.unpack("<I", strings)[0], "symbol")
    for name, used, _, size, start in rows:
        image.check(start, size)
        if symbols and name[:1] == b"/" and name[1:].rstrip(b"\0").isdigit():
            offset = strings + int(name[1:].rstrip(b"\0"))
            name = image.read(offset, min(32, image.size - offset))
        yield from _named(name, start, min(size, used or size))


def macho_slices(image: Image) -> Iterator[Slice]:
    """A universal file has one for each architecture."""
    magic, count = image.unpack(">4sI", 0)
    layout = _FAT.get(magic)
    places = (
        struct.iter_unpack(layout, image.read(8, count * struct.calcsize(layout)))
        if layout
        else [(0, image.size)]
    )
    for base, length in places:
        image.check(base, length)
        magic, count, size = image.unpack("<4s12xII", base)
        if magic not in _MACHO:
            continue  # a universal static library, or big-endian code
        if size > TABLE_BYTES // FAT_SLICES or count * 8 > size:
            raise MalformedError("its load commands are too many")
        commands, offset = [], base + (32 if _MACHO[magic] else 28)
        for _ in range(count):
            command, length = image.unpack("<II", offset)
            commands.append((command, offset))
            offset += length
        yield Slice(base, 16 if _MACHO[magic] else 12, commands)


def _macho(image: Image) -> Iterator[Span]:
    for base, symbol_size, commands in macho_slices(image):
        symbols = total = strings = string_bytes = local = 0
        for command, offset in commands:
            if command in (0x1, 0x19):  # LC_SEGMENT and LC_SEGMENT_64
                name, start, size = image.unpack(
                    "<8x16s8xII" if command == 1 else "<8x16s16xQQ", offset
                )
                image.check(base + start, size)
                if name.rstrip(b"\0") == b"__DWARF":
                    yield Span(base + start, base + start + size, "debug")
            elif command == 0x2:  # LC_SYMTAB
                symbols, total, strings, string_bytes = image.unpack("<8x4I", offset)
            elif command == 0xB:  # LC_DYSYMTAB
                (local,) = image.unpack("<12xI", offset)
        # The loader needs the other symbols. Local ones come first, and own their share of names.
        if 0 < local <= total:
            yield Span(base + symbols, base + symbols + local * symbol_size, "symbol")
            end = base + strings + string_bytes
            yield Span(end - string_bytes * local // total, end, "symbol")
