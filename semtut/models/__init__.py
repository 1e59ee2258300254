"""The torch models: towers, their conversions, and loading and running any model."""
