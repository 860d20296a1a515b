"""The hub's side of a site: it owns the roster, pairs doors and collects their logs."""
