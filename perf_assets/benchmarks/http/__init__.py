"""Load on a user's own HTTP service.

`measure` and all that it imports also run on Ray clusters, and so import only what `ray[serve]` installs.
"""
