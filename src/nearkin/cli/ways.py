"""The options of `fit` that lead to another way of fitting. See `jobs.ways`."""

from typing import Annotated

from nearkin.cli.command import Group
from nearkin.jobs import requests


def _extras() -> requests.Extras:
    return requests.Extras()


Extras = Annotated[requests.Extras, Group(_extras)]
