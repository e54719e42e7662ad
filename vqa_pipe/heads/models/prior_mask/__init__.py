"""Prior-MASK attention (Xu and Dong), and the baselines of its paper."""
