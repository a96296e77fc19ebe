"""Each check returns its message, or raises Failed or Skipped."""
