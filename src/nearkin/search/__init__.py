"""Indexes behind one protocol, and the planner that picks one."""

from nearkin.search.index import Index

build_index = Index

__all__ = ["Index", "build_index"]
