"""Follows the database that TypeAgent already logs to, without ever writing to it."""
