"""The leaderboard: its store, its queue and its web app."""
