"""The console's pages. Each module here has a blueprint called `routes`, which `app` finds.

`guard` has checked a request before it gets here.
"""
