"""From sources to stored records."""
