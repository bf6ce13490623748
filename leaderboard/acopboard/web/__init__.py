"""The leaderboard's pages: the Gradio app, and the static board that shares its HTML."""
