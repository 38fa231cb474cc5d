"""The text of a shard, packed or not, in blocks of whole lines."""

from collections.abc import Iterator
from typing import IO

from isal import igzip, isal_zlib

from perf_assets.errors import BadInputError

LONGEST_LINE = 4 << 20
# Google's shards unpack to under ten times their size.
MOST_UNPACKED_RATIO = 200
ALWAYS_UNPACKED = 256 << 20
GZIP_MAGIC = b"\x1f\x8b"


class UnreadableShardError(BadInputError):
    """The cause and the way out, to follow the file's name."""


def line_blocks(file: IO[bytes], size: int = LONGEST_LINE) -> Iterator[memoryview]:
    """Blocks of about `size` bytes. They share one buffer, so each is valid until the next is asked for."""
    file.seek(0)
    is_packed = file.read(2) == GZIP_MAGIC
    file.seek(0)
    stream = igzip.IGzipFile(fileobj=file, mode="rb") if is_packed else file
    # Inflating into fresh memory takes half as long again, in page faults.
    buffer = memoryview(bytearray(size + LONGEST_LINE))
    unpacked = 0
    try:
        while filled := stream.readinto(buffer[:size]):  # type: ignore[union-attr]
            rest = stream.readline(LONGEST_LINE)
            if len(rest) == LONGEST_LINE:
                raise UnreadableShardError(f"a line is longer than {LONGEST_LINE >> 20} MB, so this is no trace shard.")
            buffer[filled : filled + len(rest)] = rest
            unpacked += filled + len(rest)
            if unpacked > max(ALWAYS_UNPACKED, MOST_UNPACKED_RATIO * file.tell()):
                raise UnreadableShardError(
                    f"it unpacks to over {MOST_UNPACKED_RATIO} times its size. If that is right, unpack it first."
                )
            yield buffer[: filled + len(rest)]
    except EOFError:
        raise UnreadableShardError("the gzip stream ends early (incomplete download?). Download it again.") from None
    except (isal_zlib.error, igzip.BadGzipFile) as error:
        raise UnreadableShardError(f"the gzip stream is corrupt ({error}). Download it again.") from None
