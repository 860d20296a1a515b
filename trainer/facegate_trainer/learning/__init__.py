"""PCA, LDA, the codebook, the MLP bank, the world model and thresholds."""
