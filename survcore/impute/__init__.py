"""Filling gaps: a starting estimate, corrected by donors that deep embedded clustering finds."""
