"""Forecaster proficiency: an item response model of quantile forecasts."""
