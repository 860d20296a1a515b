"""Building, rewriting, quantising and packing TFLite graphs."""
