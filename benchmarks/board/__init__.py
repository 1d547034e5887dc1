"""Times librt on the board that runs it, beside whichever peers are installed."""
