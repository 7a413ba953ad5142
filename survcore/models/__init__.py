"""Survival models behind one interface, each with its own preprocessing."""
