"""The native YAML config: reading, located errors, schema and reference."""
