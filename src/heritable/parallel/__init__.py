"""Running jobs elsewhere: in processes, on any executor, or on a Dask cluster.

A *job* is a function that each worker is sent once, and a *crew* calls it with small arguments.
Nothing here knows of searches.
"""
