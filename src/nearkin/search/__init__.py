"""Indexes behind one protocol, and the planner that picks one."""
