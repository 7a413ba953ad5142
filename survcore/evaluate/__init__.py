"""How well a model does on patients it has not seen."""
