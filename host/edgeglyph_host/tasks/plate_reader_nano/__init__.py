"""The plate reader, small enough for the icebreaker."""
