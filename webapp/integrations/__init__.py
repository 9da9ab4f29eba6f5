"""What other programs rely on: idempotency keys and webhooks."""
