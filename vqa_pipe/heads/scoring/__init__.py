"""Scores for answers, and the datasets' official rules. Nothing here imports torch."""
