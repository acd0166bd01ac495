"""The text that the command prints."""

from commute.stats import median, spread


def by_route(trips):
    routes = {}
    for trip in trips:
        routes.setdefault(trip.route, []).append(trip.minutes)
    return routes


def describe(route, minutes):
    return f"{route}: median {median(minutes):g} min, spread {spread(minutes)} min"


def report(trips):
    """One line for each route, in alphabetical order."""
    return "\n".join(describe(*entry) for entry in sorted(by_route(trips).items()))
