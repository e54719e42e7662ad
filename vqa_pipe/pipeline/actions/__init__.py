"""Action tubes over a store: training, scoring and detecting."""
