"""Built-in parsers, which turn bytes into text, fields and embedded files."""
