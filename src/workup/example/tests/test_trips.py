from commute.trips import Trip, read_trips


def test_each_line_is_a_trip():
    assert read_trips("bus 08:00 08:31\nBike 07:55 08:19\n") == [Trip("bus", 31), Trip("bike", 24)]


def test_comments_and_blank_lines_are_skipped():
    assert read_trips("# March\n\nbus 08:00 08:31  # rain\n") == [Trip("bus", 31)]
