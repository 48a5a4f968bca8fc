"""The application: settings, the service, its jobs and the command line."""

import gc

# Records are made by the million and form no cycles. At Python's default of 700, looking for cycles
# took a tenth of the time of an import.
gc.set_threshold(50_000)
