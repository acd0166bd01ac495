"""Times of day, as minutes since midnight."""

DAY = 24 * 60


def parse_time(text):
    """Read a time such as 08:05."""
    hours, minutes = map(int, text.split(":"))
    if not (0 <= hours < 24 and 0 <= minutes < 60):
        raise ValueError(f"{text} is not a time of day")
    return hours * 60 + minutes


def elapsed(start, end):
    """The minutes from start to end, which may fall on the next day."""
    return (end - start) % DAY
