"""Prefect flows: what runs where, and when."""
