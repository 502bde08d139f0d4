"""The part of Java's library that scripts may use. Each module registers itself in `members`."""
