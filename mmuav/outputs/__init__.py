"""What becomes of a source's tracks: files, events, summaries and the review page."""
