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


def _table(image: Image, offset: int, size: int) -> bytes:
    if size > TABLE_BYTES:
        raise MalformedError("its table of sections is too large")
    return image.read(offset, size)


def _elf(image: Image) -> Iterator[Span]:
    bits, order = image.read(4, 2)
    order_mark = ">" if order == 2 else "<"
    header, entry = ("40xQ12xHH", "II16xQQI20x") if bits == 2 else ("32xI12xHH", "II8xIII12x")
    offset, count, names_index = image.unpack(order_mark + header, 0)
    if not offset:
        raise MalformedError("it has no table of sections")
    layout = struct.Struct(order_mark + entry)
    # Numbers too large for the header are kept in the first section.
    *_, large_count, large_index = image.unpack(layout.format, offset)
    names_index = large_index if names_index == 0xFFFF else names_index
    table = list(layout.iter_unpack(_table(image, offset, (count or large_count) * layout.size)))
    if names_index >= len(table):
        raise MalformedError("its sections have no names")
    names = _table(image, *table[names_index][2:4])
    for name, kind, start, size, _ in table:
        if kind != 8:  # SHT_NOBITS takes no room in the file
            yield from _named(names[name : name + 32], start, size)


def _pe(image: Image) -> Iterator[Span]:
    (header,) = image.unpack("<I", 0x3C)
    magic, count, symbols, symbol_count, optional = image.unpack("<4s2xH4xIIH2x", header)
    if magic != b"PE\0\0":
        raise MalformedError("it has no PE header")
    strings = symbols + 18 * symbol_count
    if symbols:  # MinGW leaves a COFF symbol table, and the sections' long names after it
        yield Span(symbols, strings + image.unpack("<I", strings)[0], "symbol")
    table = image.read(header + 24 + optional, 40 * count)
    for name, used, size, start in struct.iter_unpack("<8sI4xII16x", table):
        image.check(start, size)
        if symbols and name[:1] == b"/" and name[1:].rstrip(b"\0").isdigit():
            offset = strings + int(name[1:].rstrip(b"\0"))
            name = image.read(offset, min(32, image.size - offset))
        yield from _named(name, start, min(size, used or size))


def _macho(image: Image) -> Iterator[Span]:
    magic, count = image.unpack(">4sI", 0)
    if magic not in _FAT:
        yield from _macho_slice(image, 0)
        return
    for index in range(count):
        start, size = image.unpack(_FAT[magic], 8 + index * struct.calcsize(_FAT[magic]))
        image.check(start, size)
        yield from _macho_slice(image, start)


def _macho_slice(image: Image, base: int) -> Iterator[Span]:
    magic, count, size = image.unpack("<4s12xII", base)
    if magic not in _MACHO:
        return  # a universal static library, or big-endian code
    if size > TABLE_BYTES // FAT_SLICES or count * 8 > size:
        raise MalformedError("its load commands are too many")
    offset = base + (32 if _MACHO[magic] else 28)
    symbols = total = strings = string_bytes = local = 0
    for _ in range(count):
        command, length = image.unpack("<II", offset)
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
        offset += length
    # The loader needs the other symbols. Local ones come first, and own their share of the names.
    if 0 < local <= total:
        yield Span(base + symbols, base + symbols + local * (16 if _MACHO[magic] else 12), "symbol")
        end = base + strings + string_bytes
        yield Span(end - string_bytes * local // total, end, "symbol")
