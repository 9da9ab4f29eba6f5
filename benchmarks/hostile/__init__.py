"""What `benchmarks.mutations` and `benchmarks.refusals` feed to the product, and how."""
