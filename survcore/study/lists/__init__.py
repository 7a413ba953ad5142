"""Scoring a list of patients."""
