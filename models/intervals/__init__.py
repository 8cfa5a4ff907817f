"""IntervalQA, and a model that gives calibrated ranges for quantities of any size."""
