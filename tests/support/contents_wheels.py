"""Binaries and wheels built byte by byte, and a server for them."""

import random
import re
import struct
import threading
import zipfile
import zlib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import lz4.block

from ciwheels_nb.loaders.contents.gpu_code import zstd

X86_64 = 62
NAME = "demo-1.0-cp312-cp312-linux_x86_64.whl"


def noise(size, seed=0):
    """Bytes that do not compress, so that their cost in the download is their length."""
    return random.Random(f"{size} {seed}").randbytes(size)


def fatbin(targets, *, size=200, kernels=True, packing=None):
    """One container. Targets are in nvcc's words: "sm_80 sm_90a compute_90 lto_90"."""
    entries = b""
    for target in targets.split():
        word, number, suffix = re.fullmatch(r"(\w+)_(\d+)([af]?)", target).groups()
        raw = (b".text.kernel" if kernels else b".nv.info") + noise(size, target)
        flags = {"": 0, "a": 0x100000, "f": 0x200000}[suffix]
        payload = raw
        if packing == "lz4":
            payload, flags = lz4.block.compress(raw, store_size=False), flags | 0x2000
        elif packing == "zstd":
            payload, flags = zstd.compress(raw), flags | 0x8000
        padded = payload + bytes(-len(payload) % 8)
        kind = {"compute": 1, "sm": 2, "lto": 8}[word]
        packed, unpacked = (len(payload), len(raw)) if packing else (0, 0)
        fields = (kind, 0x101, 64, len(padded), packed, int(number), flags, unpacked)
        entries += struct.pack("<HHIQI8xI8xQ8xQ", *fields) + padded
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def bundle(sizes, *, version=None, method=1):
    """A ROCm bundle with this much code for each target, compressed if it has a `version`."""
    code = {"host-x86_64-unknown-linux-gnu-": b""}
    code |= {f"hipv4-amdgcn-amd-amdhsa--{name}": noise(size) for name, size in sizes.items()}
    head, offset = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(code)), 4096
    for name, data in code.items():
        head += struct.pack("<QQQ", offset, len(data), len(name)) + name.encode()
        offset += len(data)
    whole = head.ljust(4096, b"\0") + b"".join(code.values())
    if version:
        packed = zstd.compress(whole) if method else zlib.compress(whole)
        lengths = {
            1: struct.pack("<I", len(whole)),
            2: struct.pack("<II", 24 + len(packed), len(whole)),
            3: struct.pack("<QQ", 32 + len(packed), len(whole)),
        }[version]
        whole = b"CCOB" + struct.pack("<HH", version, method) + lengths + bytes(8) + packed
    return whole + bytes(-len(whole) % 4096)


def elf(sections, *, bits=64, order="<"):
    names = b"\0" + b"".join(name.encode() + b"\0" for name in [*sections, ".shstrtab"])
    layout = order + ("II16xQQ24x" if bits == 64 else "II8xII16x")
    body, table = b"", bytes(struct.calcsize(layout))
    for name, data in (sections | {".shstrtab": names}).items():
        at = names.index(b"\0" + name.encode() + b"\0") + 1
        table += struct.pack(layout, at, 1, 64 + len(body), len(data))
        body += data
    head = b"\x7fELF" + bytes([bits // 32, 1 if order == "<" else 2])
    rest = order + ("12xH20xQ12xHH" if bits == 64 else "12xH12xI12xHH12x")
    count = len(sections) + 2
    return head + struct.pack(rest, X86_64, 64 + len(body), count, count - 1) + body + table


def cuda_library(*containers):
    code = (fatbin(c) if isinstance(c, str) else c for c in containers)
    return elf({".nv_fatbin": b"".join(code)})


def pe(sections, *, symbols=0):
    """With symbols it keeps long section names, as MinGW does; without, it cuts them."""
    start, body, table, strings = 1024, b"", b"", b""
    for name, data in sections.items():
        short = name.encode()
        if symbols and len(short) > 8:
            short, strings = b"/%d" % (4 + len(strings)), strings + short + b"\0"
        padded = data + bytes(-len(data) % 512)
        table += struct.pack("<8sI4xII16x", short, len(data), len(padded), start + len(body))
        body += padded
    header = struct.pack(
        "<4s2xH4xIIH2x", b"PE", len(sections), start + len(body) if symbols else 0, symbols, 240
    )
    head = (b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 64) + header + bytes(240) + table).ljust(
        start, b"\0"
    )
    coff = noise(18 * symbols) + struct.pack("<I", 4 + len(strings)) + strings
    return head + body + (coff if symbols else b"")


def macho(*, text=0, dwarf=0, local=0, exported=0, seed=0):
    """Each symbol takes 16 bytes and a name of 24."""
    total, start = local + exported, 32 + 2 * 72 + 24 + 80
    symbols = start + text + dwarf
    commands = [
        struct.pack("<II16s16xQQ16x", 0x19, 72, b"__TEXT", start, text),
        struct.pack("<II16s16xQQ16x", 0x19, 72, b"__DWARF", start + text, dwarf),
        struct.pack("<6I", 0x2, 24, symbols, total, symbols + 16 * total, 24 * total),
        struct.pack("<4I64x", 0xB, 80, 0, local),
    ]
    head = struct.pack("<I12xII8x", 0xFEEDFACF, len(commands), start - 32)
    return head + b"".join(commands) + noise(text + dwarf + 40 * total, seed)


def universal(*slices):
    head, offset = struct.pack(">II", 0xCAFEBABE, len(slices)), 4096
    for one in slices:
        head += struct.pack(">8xII4x", offset, len(one))
        offset += len(one)
    return head.ljust(4096, b"\0") + b"".join(slices)


def wheel(folder, members, name=NAME, method=zipfile.ZIP_DEFLATED):
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / name, "w") as archive:
        for path, data in members.items():
            archive.writestr(zipfile.ZipInfo(path), data, method)
    return folder / name


@contextmanager
def served(files, *, ranges=True, cut_after=None):
    """Gives the address and a list of each request's Range header with the bytes that it was for.

    `ranges` may be the status with which to refuse them.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            data = files.get(self.path, files.get(self.path.partition("?")[0]))
            wanted = self.headers["Range"]
            if data is None or (wanted and ranges not in (True, False)):
                return self.send_error(404 if data is None else ranges)
            self.send_response(206 if ranges and wanted else 200)
            if ranges and wanted:
                start, end = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", wanted).groups())
                end = min(end, len(data) - 1)
                self.send_header("Content-Range", f"bytes {start}-{end}/{len(data)}")
                data = data[start : end + 1]
            requests.append((wanted, len(data)))
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(data[:cut_after])
            return None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
