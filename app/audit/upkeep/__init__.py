"""What the commands do with a whole trail: verify, replay, purge, erase and back up."""
