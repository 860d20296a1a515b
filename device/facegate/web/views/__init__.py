"""The console's pages, one blueprint each. `guard` has checked a request before it gets here."""
