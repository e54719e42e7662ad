"""Questions and stored features, as the tensors that a head reads."""
