"""Files, memory, threads and progress."""
