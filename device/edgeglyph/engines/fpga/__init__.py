"""Networks on an FPGA board, over its serial port."""
