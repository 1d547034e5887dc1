"""How converting and loading grow with the size of a model."""
