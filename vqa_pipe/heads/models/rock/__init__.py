"""ROCK, Retrieval Over Collected Knowledge (Garcia et al., AAAI 2020), and that paper's baselines."""
