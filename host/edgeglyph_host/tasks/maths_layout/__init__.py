"""How the symbols of an expression stand to each other, and what each is in its context."""
