"""Reading embeddings and scores that other software computed."""
