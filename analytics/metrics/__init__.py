"""What each figure means. `catalog` declares the metrics that a plan can name."""
