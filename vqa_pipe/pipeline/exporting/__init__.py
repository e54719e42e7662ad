"""Writing a store in the formats of other tools."""
