"""Search: an index of documents, and the scorers behind it. Nothing here imports torch."""
