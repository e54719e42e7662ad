"""The `segment` stage: focal attention over stored regions, and events."""
