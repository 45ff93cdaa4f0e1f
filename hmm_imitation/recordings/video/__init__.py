"""Camera frames from image files, videos and bags."""
