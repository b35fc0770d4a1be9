"""Where matches are played: in processes on this machine's cores, or on a Dask cluster."""
