"""Opening users' files, with an error that names the file where one cannot be read."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

import pyarrow as pa
import webencodings
from python_calamine import CalamineError

from autocast.common.errors import AutocastError

MAX_LINE_CHARACTERS = 64_000_000


def check_encoding(encoding: str) -> None:
    if webencodings.lookup(encoding) is None:
        raise AutocastError(f"{encoding!r} is not an encoding. Try utf-8 or windows-1252.")


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Stream a text file, perhaps gzipped, with line ends as "\\n". A byte-order mark wins."""
    check_encoding(encoding)
    with naming_faults(path), open_uncompressed(path) as file:
        chunks, _ = webencodings.iter_decode(
            iter(partial(file.read, 1 << 20), b""), encoding, errors="strict"
        )
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        unfinished = ""
        for chunk in chunks:
            *lines, unfinished = (unfinished + newlines.decode(chunk)).split("\n")
            yield from (f"{line}\n" for line in lines)
            if len(unfinished) > MAX_LINE_CHARACTERS:
                raise AutocastError(
                    f"{path} has a line of over {MAX_LINE_CHARACTERS:,} characters. "
                    "Save it with one record a line."
                )
        if last := unfinished + newlines.decode("", final=True):
            yield last


def open_uncompressed(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


@contextmanager
def naming_faults(path: Path) -> Iterator[None]:
    """Turn what libraries raise for an unreadable file into an error that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end + 20]
        raise AutocastError(
            f"{path} is not {error.encoding.upper()} text near {near!r}. Save it as UTF-8, or "
            "name its encoding, as in --encoding windows-1252."
        ) from None
    except RecursionError:
        raise AutocastError(f"{path} is nested too deeply to be a table of records.") from None
    except (OSError, EOFError, ValueError, zlib.error, CalamineError, pa.ArrowException) as error:
        raise AutocastError(f"{path} cannot be read: {error}") from error
