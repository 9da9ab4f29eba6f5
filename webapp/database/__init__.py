"""SQLite and PostgreSQL, made to behave alike. docs/database.md gives the design."""
