"""Finding and naming the symbols of handwritten mathematics."""
