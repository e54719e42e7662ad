"""Decoding, the store, the stages, and the dask runner."""
