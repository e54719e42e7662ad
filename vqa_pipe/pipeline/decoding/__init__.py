"""Files to pictures, by the sampling rule, in child processes that can be killed."""
