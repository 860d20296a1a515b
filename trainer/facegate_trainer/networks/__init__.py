"""Pretrained networks, the TFLite graph builder and quantisation."""
