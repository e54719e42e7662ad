"""Turn a video corpus into a feature store, events and a trained QA head."""

__version__ = "0.1.0"
