"""From faces to decisions: the bundle, the decision rules and the Verifier."""
