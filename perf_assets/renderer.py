"""The child process in which vl-convert runs: see `charts`. Calls and their results are pickled over its pipes."""

import pickle
import sys

EMPTY_CHART = {"data": {"values": []}, "mark": "point"}


def main() -> None:
    import vl_convert

    # Starting V8 and loading Vega take half a second, which passes while the parent is still at other work.
    vl_convert.vegalite_to_svg(EMPTY_CHART)
    while sys.stdin.buffer.peek(1):
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            result = getattr(vl_convert, function)(**arguments)
        except ValueError as error:
            result = error
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
