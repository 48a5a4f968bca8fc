"""A module for each page: it asks for results, and hands them to the template of its name."""
