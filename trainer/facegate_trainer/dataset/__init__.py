"""Finding photos, reading their faces, and splitting people into training and test sets."""
