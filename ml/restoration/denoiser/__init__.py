"""Our own neural denoiser: the network, its training and its use on whole pictures."""
