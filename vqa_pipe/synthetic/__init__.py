"""A generated egocentric corpus: real video files, their true events, and questions in Env-QA's format."""
