"""Multimodal fusion: an ensemble for each table of features, their weights, and whether each table adds anything."""
