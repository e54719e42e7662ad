"""A static HTML report on a store, and on a run."""
