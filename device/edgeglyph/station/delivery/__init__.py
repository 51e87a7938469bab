"""Announcing visits to a broker and a webhook, through outages."""
