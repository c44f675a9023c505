"""One member of a wheel, inflated, with what each part of it costs in the download."""

import struct
import tempfile
import zipfile
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

try:
    from isal import isal_zlib as zlib
except ImportError:  # it has no wheel for some platforms, and is only quicker
    import zlib  # type: ignore[no-redef]

IN_MEMORY = 16 << 20  # a larger member goes to a temporary file
BATCH = 1 << 18
LOCAL_HEADER = struct.Struct("<4s22xHH")


class MalformedError(Exception):
    """A member that cannot be read to its end. It makes the answer partial, not an error."""


@dataclass(frozen=True)
class Image:
    file: IO[bytes]
    size: int
    packed: int
    step: int
    marks: "array[int]"  # how many bytes had come out after each `step` bytes that went in

    def read(self, offset: int, size: int) -> bytes:
        self.check(offset, size)
        self.file.seek(offset)
        return self.file.read(size)

    def unpack(self, layout: str, offset: int) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout)))

    def check(self, offset: int, size: int) -> None:
        if not 0 <= offset <= offset + size <= self.size:
            raise MalformedError("it is cut off, or its headers point past its end")

    def cost(self, start: int, end: int) -> float:
        """The compressed bytes behind a span. A member's parts compress very unevenly."""
        return self._packed_before(end) - self._packed_before(start)

    def _packed_before(self, offset: int) -> float:
        if offset >= self.size:
            return self.packed
        index = bisect_right(self.marks, offset) - 1
        low, high = self.marks[index], self.marks[index + 1]
        width = min(self.step, self.packed - index * self.step)
        return index * self.step + width * (offset - low) / (high - low)


@contextmanager
def inflated(
    wheel: IO[bytes],
    info: zipfile.ZipInfo,
    wanted: Callable[[bytes], bool],
    advance: Callable[[int], object],
) -> Iterator[Image | None]:
    """The member, or None as soon as its first bytes show that it is not `wanted`.

    `zipfile` cannot say how far into the compressed stream it is, so this inflates by itself.
    """
    step = min(max(info.compress_size >> 11, 512), 16384)  # smaller is more exact, and slower
    marks, crc = array("q", [0]), 0
    with tempfile.SpooledTemporaryFile(IN_MEMORY) as file:
        if info.file_size > IN_MEMORY:
            file.rollover()
        for batch in _batches(_pieces(wheel, info, step, advance), marks):
            if not file.tell() and not wanted(batch):
                yield None
                return
            if marks[-1] > info.file_size:
                break
            crc = zlib.crc32(batch, crc)
            file.write(batch)
        if (marks[-1], crc) != (info.file_size, info.CRC):
            raise MalformedError("its size or checksum is not the one that the wheel lists")
        yield Image(file, info.file_size, info.compress_size, step, marks)


def _batches(pieces: Iterator[bytes], marks: "array[int]") -> Iterator[bytes]:
    held, end = [], BATCH
    for piece in pieces:
        held.append(piece)
        marks.append(marks[-1] + len(piece))
        if marks[-1] >= end:
            yield b"".join(held)
            held, end = [], marks[-1] + BATCH
    yield b"".join(held)


def _pieces(
    wheel: IO[bytes], info: zipfile.ZipInfo, step: int, advance: Callable[[int], object]
) -> Iterator[bytes]:
    """What comes out of each `step` compressed bytes."""
    if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise MalformedError("it is encrypted, or packed by a method other than deflate")
    _seek_data(wheel, info)
    stream = zlib.decompressobj(-15)
    for done in range(0, info.compress_size, step * 64):
        block = memoryview(wheel.read(min(step * 64, info.compress_size - done)))
        advance(len(block))
        for start in range(0, len(block), step):
            piece = block[start : start + step]
            try:
                yield stream.decompress(piece) if info.compress_type else bytes(piece)
            except zlib.error:  # type: ignore[misc]
                raise MalformedError("its compressed data is damaged") from None
            if stream.eof:
                return


def _seek_data(wheel: IO[bytes], info: zipfile.ZipInfo) -> None:
    wheel.seek(info.header_offset)
    header = wheel.read(LOCAL_HEADER.size).ljust(LOCAL_HEADER.size)
    magic, name, extra = LOCAL_HEADER.unpack(header)
    if magic != b"PK\x03\x04":
        raise MalformedError("it is not where the wheel lists it")
    wheel.read(name + extra)
