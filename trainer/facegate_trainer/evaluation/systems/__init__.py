"""What can be evaluated: bundles, recipes, baselines and face networks."""
