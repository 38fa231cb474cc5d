"""Makes a shard's parsed rows when they are lost, damaged, or in the form that the first parser wrote."""

from pathlib import Path

from perf_assets.store.files import staged
from perf_assets.traces.files import CellFolder, TraceFile
from perf_assets.traces.kinds import KINDS
from perf_assets.traces.parsed.files import DamagedRowsError, ParsedFile, describe, first_parsers_file
from perf_assets.traces.reading.layout import Layout
from perf_assets.traces.reading.parsers import parse_shard
from perf_assets.traces.reading.shards import parse_again
from perf_assets.traces.reading.source import UnreadableShardError

FIRST_PARSER_VERSION = "1"


def restore(folder: CellFolder, shard: TraceFile) -> tuple[Path, ParsedFile]:
    """Writes the parsed file, and returns it with its footer. `BadInputError` if nothing is left to make it from."""
    target = folder.parsed_file(shard)
    if not _converted(target, str(shard.kind)):
        parse_again(folder, shard)
    if not (parsed := describe(target)):
        raise DamagedRowsError(target)
    return target, parsed


def _converted(target: Path, kind: str) -> bool:
    """The first parser wrote Parquet, which may by now be the only copy of its rows."""
    earlier = first_parsers_file(target)
    layout = Layout(KINDS[kind], "parquet", 0, columns={name: name for name in KINDS[kind].fields})
    try:
        with earlier.open("rb") as file, staged(target) as draft:
            parse_shard(file, layout, draft, FIRST_PARSER_VERSION)
    except (FileNotFoundError, UnreadableShardError):
        return False
    earlier.unlink(missing_ok=True)
    return True
