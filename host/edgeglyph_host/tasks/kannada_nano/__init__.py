"""The Kannada reader, distilled to fit the smallest FPGA."""
