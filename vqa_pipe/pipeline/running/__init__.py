"""Running a stage's tasks with dask, on this machine or on a cluster."""
