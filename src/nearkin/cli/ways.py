"""The options of `fit` that lead to another way of fitting. See `jobs.ways`."""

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
) -> requests.Extras:
    return requests.Extras(normal=normal)


Extras = Annotated[requests.Extras, Group(_extras)]
