import sys
from pathlib import Path

from commute.report import report
from commute.trips import read_trips

if len(sys.argv) != 2:
    sys.exit("usage: python -m commute LOG")
print(report(read_trips(Path(sys.argv[1]).read_text(encoding="utf-8"))))
