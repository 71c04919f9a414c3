"""A loaded config and what can be done with it."""
