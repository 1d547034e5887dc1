"""How close conversions with no flags and no data stay to their source models."""
