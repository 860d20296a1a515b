"""The `facegate` command: thin wrappers over the layers below."""
