"""What `make bench` runs: every operation through every interface, the pages, and the peers."""
