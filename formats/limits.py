"""The stated limits on input. docs/reference.md lists them."""

MIB = 1024 * 1024

RECORD_BYTES = MIB
BODY_BYTES = 32 * MIB  # an HTTP body, or one line that holds many records, once inflated
DOCUMENT_BYTES = 512 * MIB  # a file that is not JSON Lines, once inflated
NESTING = 64

NAME_CHARACTERS = 1000  # of any name or id in an event, and of a label's action
AUTHOR_CHARACTERS = 200  # of a label
MOST_CANDIDATES = 1000
MOST_ACTIONS = 10_000  # in a similarity scan, so that one action's pairs fit in a record

# Pairs grow with the square of a list's length, and real lists have a handful.
MOST_PAIRED = 100  # of one event's candidates
MOST_PAIRS = 1_000_000  # distinct ones, in one analysis
LISTED_PAIRS = 10_000
