"""What the CPU sees of the accelerator, and the two aids that its firmware needs."""

from litex.soc.interconnect.csr import CSR, AutoCSR, CSRStatus, CSRStorage
from migen import If, Mux, Signal

from edgeglyph_gateware.accelerator import Accelerator
from edgeglyph_gateware.hdl import Logic


class Control(Logic, AutoCSR):
    def __init__(self, accelerator: Accelerator, *, simulated: bool) -> None:
        self.command = CSR(32)
        self.abort = CSRStorage()
        self.busy = CSRStatus()
        self.balanced = CSRStatus()
        self.cycles = CSRStatus(32)
        self.simulated = CSRStatus(reset=int(simulated))
        sequencer = accelerator.sequencer
        self.comb += [
            sequencer.command.eq(self.command.r),
            sequencer.command_strobe.eq(self.command.re),
            self.busy.status.eq(sequencer.busy),
            self.balanced.status.eq(sequencer.balanced),
        ]
        self.sync += accelerator.reset.eq(self.abort.storage), self.cycles.status.eq(self.cycles.status + 1)
        self._add_multiplier()

    def _add_multiplier(self) -> None:
        """For SOFTMAX. After `factor` and then `product` are written, `product` is round(both / 2 ** 31), halves up.

        The first is signed and the second below 2 ** 31. It takes a cycle for each bit, and `multiplying` says so.
        """
        self.factor = CSR(32)
        self.product = CSR(32)
        self.multiplying = CSRStatus()
        factor = self.register(self.factor.r, signed=True, enable=self.factor.re)
        total, bits, steps_left = Signal((32, True), reset_less=True), Signal(31, reset_less=True), Signal(5)
        added = self.wire(Mux(bits[0], total + factor, total), 33)
        self.comb += self.product.w.eq(total), self.multiplying.status.eq(steps_left != 0)
        self.sync += If(self.product.re, total.eq(1 << 30), bits.eq(self.product.r), steps_left.eq(31)).Elif(
            steps_left != 0, total.eq(added[1:]), bits.eq(bits[1:]), steps_left.eq(steps_left - 1)
        )
