"""From the scores of an experiment's claims to the figures in results.json."""
