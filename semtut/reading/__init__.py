"""Read documents, pairs and retrieval tasks from lists, frames, data sets and files.

``files``, ``headers`` and ``tables`` turn any input into cells. ``columns`` gives the columns their
roles, and asks the user where ``evidence`` raises a doubt. ``records`` reads the cells by role, and
``inputs`` and ``folders`` build what each job needs from those.
"""
