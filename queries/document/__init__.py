"""A result gives one small document, which the terminal, HTML and Markdown all draw."""
