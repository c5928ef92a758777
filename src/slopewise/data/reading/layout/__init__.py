"""Where the data lies among titles, headers, totals and footnotes."""
