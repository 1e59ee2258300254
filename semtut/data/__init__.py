"""Shapes of data that both methods use, and the corpus that ships with the package."""
