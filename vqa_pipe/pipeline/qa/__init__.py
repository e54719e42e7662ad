"""The heads, joined to a store: `train`, `evaluate` and `ask`."""
