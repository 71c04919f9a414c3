"""Built-in handlers, which turn a file into records."""
