"""The `extract` stage: videos in, streams of features out."""
