"""What both methods share in training: the loop, its batches, its settings and its output."""
