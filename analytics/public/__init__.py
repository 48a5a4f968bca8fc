"""The tables that analysts query and export. Columns may be added, never renamed or dropped."""
