"""CDSSM trained on clicks. Start reading at ``train_cdssm.py``."""
