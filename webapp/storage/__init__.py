"""What lies behind `webapp.store`: a folder or a bucket, local copies, leases and disk room."""
