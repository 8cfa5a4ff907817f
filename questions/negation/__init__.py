"""The exact logical complement of a true/false question."""
