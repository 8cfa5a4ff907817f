"""Read every shape in which Metaculus has served questions."""
