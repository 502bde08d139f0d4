"""Tables in and out, through Arrow."""
