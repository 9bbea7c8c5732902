"""The two databases that can hold the trail, and their schema."""
