"""`tiebreak ship`, which is also a distribution of its own: see deploy/shipper.

So nothing here may need typer, rich, the store or polars.
"""

SUMMARY = "Send events and route records to the service as they come. The token is TIEBREAK_TOKEN."
