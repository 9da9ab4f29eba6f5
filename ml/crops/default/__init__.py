"""The default method: colour, texture and pretrained networks, pooled."""
