"""From a frame to a face, its quality, its aligned crop and whether it is live."""
