"""The FPGA side: the accelerator, the SoC around it, its firmware and its simulator."""
