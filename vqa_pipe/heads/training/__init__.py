"""The one trainer: what it learns from, its steps and epochs, and resuming."""
