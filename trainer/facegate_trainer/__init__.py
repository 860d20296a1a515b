"""The workstation's side of facegate: it builds and evaluates bundles."""
