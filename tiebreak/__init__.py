"""The application: settings, the service, its jobs and the command line."""

import gc
import sys

# Records are made by the million and form no cycles. At Python's default of 700, looking for cycles
# took a tenth of the time of an import.
gc.set_threshold(50_000)
# A thread that is back from the disk, polars or a socket waits this long for a decoding one's GIL.
sys.setswitchinterval(0.0005)
