"""Documents, conditions, errors, and the base classes and registry of components."""
