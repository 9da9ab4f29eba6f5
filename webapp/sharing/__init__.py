"""Archives of projects, the bin, invitations and the audit log."""
