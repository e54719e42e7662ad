"""What a corpus is: its clips, its questions, and the record of one video's features."""
