"""What every layer uses: checks, limits, notes, threads, files and small matrices."""
