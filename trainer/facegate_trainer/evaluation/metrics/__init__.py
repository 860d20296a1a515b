"""Error rates and their confidence intervals, computed from scores."""
