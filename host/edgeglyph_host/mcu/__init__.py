"""The Pico's side: its firmware's generated parts, their export, and a modelled Pico to run them on."""
