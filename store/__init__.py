"""The document store: one protocol, with SQLite, MongoDB and Cosmos DB behind it."""
