"""Forecasting models, baselines and metrics."""
