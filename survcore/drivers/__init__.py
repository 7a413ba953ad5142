"""What drives the outcome: the feature gate and Shapley values."""
