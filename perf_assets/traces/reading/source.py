"""The text of a shard, packed or not, in blocks of whole lines."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from isal import igzip
from isal.igzip_lib import IsalError

from perf_assets.errors import BadInputError

LONGEST_LINE = 4 << 20
# Google's shards unpack to under ten times their size.
MOST_UNPACKED_RATIO = 200
ALWAYS_UNPACKED = 256 << 20
GZIP_MAGIC = b"\x1f\x8b"


class UnreadableShardError(BadInputError):
    """The cause and the way out, to follow the file's name."""


class NotAShardError(UnreadableShardError):
    """Neither the file's name nor its fields are those of a table of the traces."""


def line_blocks(file: IO[bytes], size: int = 1 << 20, padding: bytes = b"") -> Iterator[bytes]:
    """Blocks of `size` bytes, the rest of their last line and `padding`. Only the last block is shorter."""
    file.seek(0)
    is_packed = file.read(2) == GZIP_MAGIC
    file.seek(0)
    stream = igzip.open(file) if is_packed else file  # type: ignore[no-untyped-call]
    unpacked = 0
    try:
        while start := stream.read(size):
            rest = stream.readline(LONGEST_LINE)
            if len(rest) == LONGEST_LINE:
                raise UnreadableShardError(
                    f"a line is longer than {LONGEST_LINE >> 20} MB. Write one row on each line."
                )
            unpacked += len(start) + len(rest)
            if unpacked > max(ALWAYS_UNPACKED, MOST_UNPACKED_RATIO * file.tell()):
                raise UnreadableShardError(
                    f"it unpacks to over {MOST_UNPACKED_RATIO} times its size. If that is right, unpack it first."
                )
            yield b"".join((start, rest, padding))
    except EOFError:
        raise UnreadableShardError("the gzip stream ends early (incomplete download?). Download it again.") from None
    except (IsalError, gzip.BadGzipFile) as error:  # type: ignore[misc]
        raise UnreadableShardError(f"the gzip stream is corrupt ({error}). Download it again.") from None


def unpacked_ratio(file: IO[bytes]) -> float:
    """Judged from the start of the file. The position after a block would not tell, since isal reads far ahead."""
    file.seek(0)
    start = file.read(1 << 17)
    if not start.startswith(GZIP_MAGIC):
        return 1
    stream = zlib.decompressobj(wbits=31)
    with suppress(zlib.error):
        unpacked = stream.decompress(start, 1 << 20)
        return len(unpacked) / (len(start) - len(stream.unused_data or stream.unconsumed_tail)) or 1
    return 1


@contextmanager
def as_corrupt_parquet() -> Iterator[None]:
    """Arrow reports much damage as an error of the system, which would end the whole run."""
    try:
        yield
    except (OSError, UnicodeDecodeError) as error:
        cause = " ".join(str(error).split())
        raise UnreadableShardError(f"the Parquet file is corrupt ({cause:.200}). Download it again.") from None
