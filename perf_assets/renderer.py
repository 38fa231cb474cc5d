"""The child process in which vl-convert runs: see `charts`. Calls and their results are pickled over its pipes."""

import pickle
import sys
from io import BufferedReader
from typing import cast

EMPTY_CHART = {"data": {"values": []}, "mark": "point"}


def main() -> None:
    import vl_convert

    # Starting V8 and loading Vega take half a second, which passes while the parent is still at other work.
    vl_convert.vegalite_to_svg(EMPTY_CHART)
    calls = cast(BufferedReader, sys.stdin.buffer)
    while calls.peek(1):
        function, arguments = pickle.load(calls)
        try:
            result = getattr(vl_convert, function)(**arguments)
        except ValueError as error:
            result = error
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
