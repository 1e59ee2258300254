"""What semtut keeps on disk, and how it gets there safely. Nothing here imports torch."""
