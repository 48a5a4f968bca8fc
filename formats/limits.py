"""The stated limits on input."""

MIB = 1024 * 1024

RECORD_BYTES = MIB
BODY_BYTES = 32 * MIB  # an HTTP body, or one line that holds many records, once inflated
DOCUMENT_BYTES = 512 * MIB  # a file that is not JSON Lines, once inflated
NESTING = 64
