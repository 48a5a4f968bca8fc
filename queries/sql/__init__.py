"""The named queries, each a .sql file whose first line says what it answers."""
