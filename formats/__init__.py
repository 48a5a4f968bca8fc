"""What a record is: its types, a decoder per producer, and masking. No I/O."""
