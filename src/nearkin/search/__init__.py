"""Indexes behind one protocol, and the planner that picks one."""

from nearkin.search.index import Index

__all__ = ["Index"]
