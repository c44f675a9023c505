"""One member of a wheel, inflated, with what each part of it costs in the download."""

import io
import struct
import tempfile
import zipfile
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
LARGEST_STEP = 16384


class MalformedError(Exception):
    """A member that cannot be read to its end. It makes the answer partial, not an error."""


class DamagedError(MalformedError):
    """A member that does not come out of the zip whole."""


@dataclass(frozen=True)
class Image:
    file: IO[bytes]
    size: int
    packed: int  # its compressed size
    step: int
    marks: list[int]  # how many bytes had come out after each `step` bytes that went in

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
def inflate(
    wheel: IO[bytes], info: zipfile.ZipInfo, advance: Callable[[int], object], *, costs: bool
) -> Iterator[Image]:
    """`zipfile` cannot say how far into the compressed stream it is, so this inflates by itself."""
    # A smaller step makes `Image.cost` more exact, and is slower.
    step = min(max(info.compress_size >> 11, 512), LARGEST_STEP) if costs else LARGEST_STEP
    marks, crc = [0], 0
    with tempfile.TemporaryFile() if info.file_size > IN_MEMORY else io.BytesIO() as file:
        for piece in _pieces(wheel, info, step, advance):
            marks.append(marks[-1] + file.write(piece))
            crc = zlib.crc32(piece, crc)
            if marks[-1] > info.file_size:
                break
        if (marks[-1], crc) != (info.file_size, info.CRC):
            raise DamagedError("its size or checksum is not the one that the wheel lists")
        yield Image(file, info.file_size, info.compress_size, step, marks)


def _pieces(
    wheel: IO[bytes], info: zipfile.ZipInfo, step: int, advance: Callable[[int], object]
) -> Iterator[bytes]:
    """What comes out of each `step` compressed bytes."""
    if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DamagedError("it is encrypted, or packed by a method other than deflate")
    # The local header ends with the lengths of the two fields that lie before the data.
    wheel.seek(info.header_offset)
    magic, name_size, extra_size = struct.unpack("<4s22xHH", wheel.read(30).ljust(30))
    name = wheel.read(name_size + extra_size)[:name_size]
    encoding = "utf-8" if info.flag_bits & 0x800 else "cp437"
    if (magic, name.decode(encoding, "replace")) != (b"PK\3\4", info.orig_filename):
        raise DamagedError("its header is not the one that the wheel lists")
    stream = zlib.decompressobj(-15)
    for done in range(0, info.compress_size, step * 64):
        block = wheel.read(min(step * 64, info.compress_size - done))
        advance(len(block))
        for start in range(0, len(block), step):
            piece = block[start : start + step]
            try:
                yield stream.decompress(piece) if info.compress_type else piece
            except zlib.error:  # type: ignore[misc]
                raise DamagedError("its compressed data is damaged") from None
            if stream.eof:
                return
