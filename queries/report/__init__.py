"""The weekly report: what it holds, when it is written, and how it looks."""
