"""The options of `fit` that lead to another way of fitting. See `jobs.ways`."""

from contextlib import AbstractContextManager
from typing import Annotated

from nearkin.cli import options
from nearkin.cli.command import Group
from nearkin.jobs import requests


def _extras(
    normal: Annotated[
        str | None,
        options.option(
            "Scans (from `nearkin measure`)",
            "--normal",
            "LABEL",
            "Fit two stages: this class or a lesion, then the lesion's type.",
        ),
    ] = None,
    cluster: options.Cluster = None,
) -> requests.Extras:
    return requests.Extras(normal=normal, cluster=cluster)


def cluster_at(address: str | None) -> AbstractContextManager[None]:
    """Surround a job that may meet shards. Dask is not even imported unless it does."""
    from nearkin.shards.cluster import offered

    return offered(address)


Extras = Annotated[requests.Extras, Group(_extras)]
