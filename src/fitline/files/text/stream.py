"""A text file's bytes, as UTF-8 with plain line ends."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from fitline.errors import DataError, system_reason

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
_ENCODINGS += ["cp1252", "gb18030", "big5"]
END_OF_FILE = b"\x1a"  # as DOS marked it
FIRST_BYTES, MOST_CHUNK_BYTES = 2**18, 2**23


def raw_chunks(path: Path, name: str) -> Iterator[bytes]:
    """Small at first, so that a look at the head is quick."""
    size = FIRST_BYTES
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            while data := stream.read(_to_line_end(file, size) if stream is file else size):
                yield data
                size = min(2 * size, MOST_CHUNK_BYTES)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise DataError("does_not_unpack", file=name) from None
    except OSError as error:
        raise DataError("cannot_read", file=name, reason=system_reason(error)) from None


def _to_line_end(file: BinaryIO, size: int) -> int:
    """A chunk that ends with a line need not be copied to be cut."""
    start = file.tell()
    file.seek(start + size)
    size += len(file.readline(FIRST_BYTES))
    file.seek(start)
    return size


def detect_encoding(path: Path, name: str) -> str:
    import chardet  # it takes a while, and frames need none of it

    head = next(raw_chunks(path, name), b"").rstrip(END_OF_FILE)
    encoding = chardet.detect(head, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    if encoding is None:
        raise DataError("binary_file", file=name)
    return "utf-8" if encoding == "ascii" else encoding


def text_chunks(path: Path, name: str, encoding: str) -> Iterator[bytes]:
    """Bytes that do not decode become U+FFFD, which matters only in a column that is used."""
    is_utf8 = codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    after_return = False
    for index, data in enumerate(raw_chunks(path, name)):
        try:
            data = data if is_utf8 else decoder.decode(data).encode(errors="replace")
        except UnicodeError as error:
            raise DataError("wrong_encoding", file=name, encoding=encoding, reason=error) from None
        data = data.removeprefix(b"\n" if after_return else b"" if index else codecs.BOM_UTF8)
        after_return = data.endswith(b"\r")
        yield data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
