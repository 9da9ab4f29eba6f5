"""One reader for each kind of file. Every failure is an `InputError` that names the file."""
