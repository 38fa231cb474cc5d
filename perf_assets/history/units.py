"""Units of time and size that convert into each other, so that a change of unit continues a series."""

SECONDS = {"ps": 1e-12, "ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}
SECONDS |= {"nanosecond": 1e-9, "microsecond": 1e-6, "millisecond": 1e-3, "second": 1.0, "minute": 60.0, "hour": 3600.0}
SECONDS |= {"nsec": 1e-9, "usec": 1e-6, "msec": 1e-3, "sec": 1.0}
BYTES = {"B": 1.0, "byte": 1.0, "bytes": 1.0, "kB": 1e3, "KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}
BYTES |= {"KiB": 2.0**10, "MiB": 2.0**20, "GiB": 2.0**30, "TiB": 2.0**40}


def in_base_unit(unit: str) -> tuple[str, float]:
    """The base unit and how many of it make one `unit`: `("B/s", 1e6)` for MB/s. Other units are their own base."""
    numerator, slash, denominator = unit.partition("/")
    if slash:
        (above, times), (below, per) = in_base_unit(numerator.strip()), in_base_unit(denominator.strip())
        return f"{above}/{below}", times / per
    if seconds := SECONDS.get(unit.lower()) or SECONDS.get(unit.lower().removesuffix("s")):
        return "s", seconds
    return ("B", BYTES[unit]) if unit in BYTES else (unit, 1.0)
