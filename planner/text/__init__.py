"""From a query's text, through an analyzer, to a tree."""
