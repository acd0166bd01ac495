"""Reading the log."""

from dataclasses import dataclass

from commute.clock import elapsed, parse_time


@dataclass(frozen=True)
class Trip:
    route: str
    minutes: int


def read_trips(log):
    """Read lines of route, departure and arrival. Blank lines and # comments are skipped."""
    trips = []
    for line in log.splitlines():
        fields = line.partition("#")[0].split()
        if fields:
            route, departure, arrival = fields
            trips.append(Trip(route.lower(), elapsed(parse_time(departure), parse_time(arrival))))
    return trips
