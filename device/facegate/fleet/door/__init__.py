"""A door's side of a site: it keeps a copy of its part of the hub's roster, and reports back."""
