from commute.report import report
from commute.trips import Trip


def test_one_line_for_each_route():
    trips = [Trip("tram", 18), Trip("bike", 24), Trip("bike", 21), Trip("bike", 29)]
    assert report(trips).splitlines() == [
        "bike: median 24 min, spread 8 min",
        "tram: median 18 min, spread 0 min",
    ]


def test_an_empty_log_gives_an_empty_report():
    assert report([]) == ""
