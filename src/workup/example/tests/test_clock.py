import pytest

from commute.clock import elapsed, parse_time


def test_parse_time():
    assert parse_time("08:05") == 485


@pytest.mark.parametrize("text", ["24:00", "08:60", "noon"])
def test_impossible_times_are_refused(text):
    with pytest.raises(ValueError):
        parse_time(text)


def test_a_trip_can_pass_midnight():
    assert elapsed(parse_time("23:50"), parse_time("00:15")) == 25
