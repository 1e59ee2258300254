"""A student trained to imitate teachers, with Jasper's losses. Start reading at ``distill.py``."""
