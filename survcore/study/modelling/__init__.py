"""A study's models: making them, and testing them here and at another hospital."""
