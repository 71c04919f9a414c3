"""The embedded index and its search."""
