"""Plays matches on Dask workers. Dask is imported only when a cluster is asked for."""
