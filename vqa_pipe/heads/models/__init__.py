"""The heads that answer questions: one module, or one folder, for each paper."""
