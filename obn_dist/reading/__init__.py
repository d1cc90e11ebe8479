"""From a file or frame to a survey."""
