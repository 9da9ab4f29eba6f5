"""Point files: `reading` and `writing` are the ways in and out, and `kinds` declares them."""
