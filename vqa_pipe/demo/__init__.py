"""The three stages from end to end, on generated videos or on the user's own."""
