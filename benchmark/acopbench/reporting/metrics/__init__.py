"""The presentation of each metric: its reports, its page view and its lines in the terminal."""
