"""The one intermediate representation that every stage reads and writes."""
