"""From stored records to facts, and from facts to results."""
