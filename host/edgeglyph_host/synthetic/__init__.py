"""Drawn plates and scenes, and the camera that spoils them."""
