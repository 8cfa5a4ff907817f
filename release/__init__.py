"""Dated, immutable train, validation and test splits."""
