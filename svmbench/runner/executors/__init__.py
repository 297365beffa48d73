"""Where a sweep's batches run: on this machine, or on a Dask cluster."""
