"""Torch building blocks: the device, ensemble layers, losses and the one training loop."""
