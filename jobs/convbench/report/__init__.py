"""Results as people see them: in the terminal, and as offline HTML pages."""
