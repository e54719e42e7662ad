"""The feature store: immutable zarr parts, and an index that says which rows count."""
