"""Stored rows that stay on the workers of a Dask cluster.

`blocks` reads rows where they lie, and `store` turns each block into a shard: any object, built by
a task that Dask can run again if its worker is lost. `index` and `arrays` make the shards' indexes
and arrays look like one of each, so the estimators need know nothing of a cluster. `origin` is
what a model file keeps in place of the rows.

Dask is imported only inside functions, so that a model file opens without it.
"""
