"""Models that people ship, beside their own runtimes."""
