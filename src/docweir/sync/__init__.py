"""A run: the ledger, change detection, delivery and the brake."""
