"""What a question's scene holds besides stored features: subtitles, captions and faces."""
