"""All that is known of what TypeAgent writes."""
