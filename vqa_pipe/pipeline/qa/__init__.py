"""The heads, joined to a store: `train`, `evaluate`, `ask`, `compare` and `stats`."""
