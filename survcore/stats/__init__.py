"""Estimators that need only NumPy: Kaplan-Meier, folds and pair counts."""
