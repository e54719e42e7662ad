"""The layers that heads are built from."""
