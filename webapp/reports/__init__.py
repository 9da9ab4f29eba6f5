"""Results that leave the server: reports, spreadsheets and the files that repeat a run."""
