"""One patient before the model in use: their outlook, its reasons, and their options."""
