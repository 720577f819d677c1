"""Wording that several layers share."""


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def item_name(name: str, index: tuple[int, ...]) -> str:
    """Such as `x[0, 2]`; or the name alone, with no index."""
    return f"{name}{list(index)}" if index else name


def duration(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.1f} {unit}"
    return f"{seconds:.0f} s"
