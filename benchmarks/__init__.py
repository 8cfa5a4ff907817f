"""Benchmarks: our public entry points timed beside their peers."""
