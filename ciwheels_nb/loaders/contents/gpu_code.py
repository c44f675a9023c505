"""The entries of CUDA fat binaries and ROCm offload bundles.

NVIDIA does not document the fat binary. Its layout is the same from CUDA 11.7 to 13.5, and the
tests hold this reader to cuobjdump. ROCm's is in Clang's "Offload Bundler" document.
"""

import re
import struct
import sys
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ...domain.gpus import Target
from .image import Image, MalformedError
from .sections import Span

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CONTAINER = [0xBA55ED50, 1, 16]  # its magic, version and header size
KINDS = {1: "ptx", 2: "sass", 8: "lto"}
LZ4, ZSTD, SUFFIX_A, SUFFIX_F = 0x2000, 0x8000, 0x100000, 0x200000
EMPTY_BYTES = 1 << 14  # an entry without kernels is 1 to 5 kB
BUNDLE, PACKED_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
BUNDLE_HEADER_BYTES = 1 << 16
ENTRIES = 100_000  # in one container; most have a few dozen
PAGE = 4096

Code = tuple[Target, int, int]  # in a bundle: a target, and the offset and size of its code


class Container(NamedTuple):
    """The code of one source file: each target that it was built for, with its download cost."""

    entries: list[tuple[Target, float]]
    has_kernels: bool = True
    ptx_version: int = 0  # the major version of its PTX's ISA


def containers(image: Image, span: Span) -> Iterator[Container]:
    """Those of one section, in which they follow each other with zeros between them."""
    read = _rocm if span.part == "rocm" else _cuda
    offset = span.start
    while offset < span.end:
        block = image.read(offset, min(PAGE, span.end - offset))
        if padding := len(block) - len(block.lstrip(b"\0")):
            offset += padding
        else:
            container, offset = read(image, offset, span.end)
            yield container


def cubin(image: Image, spans: list[Span]) -> Container:
    version, flags = image.unpack("<8xB39xI", 0)
    # Version 8 of the ABI moved the architecture and its `a` flag within e_flags.
    number, specific = (
        (flags & 0xFF, flags & 0x800) if version < 8 else (flags >> 8 & 0xFF, flags & 8)
    )
    suffix = "a" if specific else ""
    for start, end, part in spans:
        # Since CUDA 13 the flags do not hold the suffix, but the note of ptxas's options does.
        note = image.read(start, min(end - start, PAGE)) if part == "tool" else b""
        if match := re.search(rb"-arch sm_\d+([af])", note):
            suffix = match[1].decode()
    return Container([(("sass", f"sm_{number}{suffix}"), image.packed)])


def _cuda(image: Image, offset: int, limit: int) -> tuple[Container, int]:
    """The fat binary at `offset`, and where it ends."""
    *signature, size = image.unpack("<IHHQ", offset)
    offset += 16
    end = offset + size
    if signature != CONTAINER or end > limit:
        raise MalformedError("its CUDA code is damaged, or in an unknown format")
    entries: list[tuple[Target, float]] = []
    has_kernels, ptx_version = False, 0
    while offset < end:
        kind, header, size, packed, number, flags, raw = image.unpack("<H2xIQI8xI8xQ8xQ", offset)
        after = offset + header + size
        if header < 64 or after > end or packed > size or number > 9999 or len(entries) > ENTRIES:
            raise MalformedError("its CUDA code is damaged, or in an unknown format")
        if KINDS.get(kind) == "ptx":
            (ptx_version,) = image.unpack("<26xH", offset)
        if kind in KINDS:
            suffix = "a" if flags & SUFFIX_A else "f" if flags & SUFFIX_F else ""
            entries.append(((KINDS[kind], f"sm_{number}{suffix}"), image.cost(offset, after)))
            has_kernels = (
                has_kernels
                or max(size, raw) > EMPTY_BYTES
                or _has_kernels(image.read(offset + header, packed or size), flags, raw)
            )
        offset = after
    return Container(entries, has_kernels, ptx_version), end


def _has_kernels(payload: bytes, flags: int, raw: int) -> bool:
    """nvcc's link step, and a source file with only host code, leave containers without any."""
    try:
        if flags & LZ4:
            payload = _lz4_block(payload, raw)
        elif flags & ZSTD:
            payload = zstd.ZstdDecompressor().decompress(payload, EMPTY_BYTES)
    except (ValueError, StopIteration, zstd.ZstdError):
        return True  # NVIDIA's own libraries obscure some entries
    return any(mark in payload for mark in (b".text.", b".entry", b".func"))


def _lz4_block(packed: bytes, size: int) -> bytes:
    """Unpack the "LZ4 Block Format".

    CUDA 11 and 12 pack entries this way. The lz4 package has no wheels for new Pythons, and
    without it most CUDA wheels would get a partial answer. These blocks are small.
    """
    stream, out = iter(packed), bytearray()

    def length(first: int) -> int:
        total, more = first, first == 15
        while more:
            total += (byte := next(stream))
            more = byte == 255
        if len(out) + total > size:
            raise ValueError("the block is longer than stated")
        return total

    for token in stream:
        out.extend(islice(stream, length(token >> 4)))
        if len(out) == size:
            return bytes(out)
        back = next(stream) | next(stream) << 8
        count = length(token & 15) + 4
        if not 0 < back <= len(out):
            break
        # A match may be longer than the distance back to its start, and then repeats.
        out += (out[-back:][:count] * (count // back + 1))[:count]
    raise ValueError("the block is damaged")


def _rocm(image: Image, offset: int, limit: int) -> tuple[Container, int]:
    """The offload bundle at `offset`, and where it ends."""
    head = image.read(offset, min(BUNDLE_HEADER_BYTES, limit - offset))
    if head.startswith(PACKED_BUNDLE):
        end, targets = _packed_bundle(image, offset, limit)
        # The targets share one compressed stream, so each is charged by its raw size.
        rate = image.cost(offset, end) / (sum(size for _, _, size in targets) or 1)
        entries = [(target, size * rate) for target, _, size in targets]
    else:
        length, targets = _bundle(head)
        end = offset + length
        entries = [
            (target, image.cost(offset + at, offset + at + size)) for target, at, size in targets
        ]
    if end > limit:
        raise MalformedError("its ROCm code is cut off")
    return Container(entries), end


def _packed_bundle(image: Image, offset: int, limit: int) -> tuple[int, list[Code]]:
    version, method = image.unpack("<4xHH", offset)
    if version == 1:  # it does not state its length, but the next one starts on a page
        header, pages = 20, range(offset + PAGE, limit - 4, PAGE)
        end = next((at for at in pages if image.read(at, 4) == PACKED_BUNDLE), limit)
    else:
        header, layout = (24, "<8xI") if version == 2 else (32, "<8xQ")
        end = offset + image.unpack(layout, offset)[0]
    # The list of targets comes first, and a zstd block is at most 128 KiB.
    data = image.read(offset + header, min(end - offset - header, 1 << 18))
    try:
        stream = zstd.ZstdDecompressor() if method else zlib.decompressobj()
        return end, _bundle(stream.decompress(data, BUNDLE_HEADER_BYTES))[1]
    except (zstd.ZstdError, zlib.error):
        raise MalformedError("its ROCm code is damaged") from None


def _bundle(head: bytes) -> tuple[int, list[Code]]:
    """Its length, and the code that it lists."""
    if not head.startswith(BUNDLE):
        raise MalformedError("its ROCm code is damaged, or in an unknown format")
    offset, end, targets = 32, 32, []
    for _ in range(int.from_bytes(head[24:32], "little")):
        if offset + 24 > len(head):
            raise MalformedError("its ROCm code is cut off")
        start, size, length = struct.unpack_from("<QQQ", head, offset)
        name = head[offset + 24 : offset + 24 + min(length, 256)]
        offset += 24 + length
        end = max(end, offset, start + size)
        # hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-, or a generic one such as gfx11-generic
        if size and (match := re.search(rb"amdhsa-+([a-z0-9-]+)", name)):
            targets.append((("hip", match[1].decode()), start, size))
    return end, targets
