"""Stored features to answers: the models, their one trainer, and the metrics."""
