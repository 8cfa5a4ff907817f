"""Forecasting questions, their crowd series and their negated twins."""
