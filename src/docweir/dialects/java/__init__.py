"""Java's habits, on which the results of both dialects depend."""
