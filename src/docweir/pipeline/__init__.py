"""Runs a tree of stages over documents. Knows no source, sink or ledger."""
