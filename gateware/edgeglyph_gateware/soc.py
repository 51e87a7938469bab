"""The LiteX SoC: the CPU, the accelerator, the link, the flash and the SDRAM. Pins and clocks are in shells.py."""

from typing import Any

from litedram.core import LiteDRAMCore
from litedram.core.controller import ControllerSettings
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect import wishbone
from migen import Memory, Mux, Signal
from migen.fhdl.specials import READ_FIRST

from edgeglyph_gateware.accelerator import Accelerator
from edgeglyph_gateware.accelerator.sequencer import Stream
from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.control import Control
from edgeglyph_gateware.flash import FlashReader
from edgeglyph_gateware.hdl import Logic
from edgeglyph_gateware.isa import Space
from edgeglyph_gateware.link import Link
from edgeglyph_gateware.sdram import SdramStreams

MEMORY_ORIGIN = 0x8000_0000
CSR_ORIGIN = 0xC000_0000


class CpuMemory(Logic):
    """The firmware and its stack. Unlike LiteX's own it writes a cycle late, which the UP5K's clock needs."""

    def __init__(self, board: Board) -> None:
        self.bus = bus = wishbone.Interface(data_width=32, address_width=32, addressing="word")
        self.words = Memory(32, board.cpu_memory_bytes // 4)
        port = self.words.get_port(write_capable=True, we_granularity=8, mode=READ_FIRST)
        self.specials += self.words, port
        self.sync += bus.ack.eq(bus.cyc & bus.stb & ~bus.ack)
        self.comb += [
            port.adr.eq(bus.adr),
            port.dat_w.eq(bus.dat_w),
            port.we.eq(Mux(bus.ack, self.register(Mux(bus.we, bus.sel, 0)), 0)),
            bus.dat_r.eq(port.dat_r),
        ]


class SoC(SoCCore):
    """`rx`, `link.transmitter.pin`, `link.listening` and the flash reader's signals are left for a shell to wire."""

    def __init__(self, board: Board, platform: Any, *, simulated: bool) -> None:
        self.board = board
        super().__init__(
            platform,
            board.clock_hz,
            cpu_type=board.cpu,
            cpu_variant="minimal" if board.cpu == "vexriscv" else None,
            integrated_sram_size=0,
            bus_timeout=None,
            csr_paging=0x400,
            with_uart=False,
            with_timer=False,
            with_ctrl=False,
        )
        self.mem_map = {"csr": CSR_ORIGIN}
        if self.irq.enabled:
            self.irq.add("unused", 0)  # LiteX fails on a CPU whose interrupts nothing uses.
        self.rx = Signal()
        self.link = Link(board, self.rx, board.cycles_per_bit(simulated=simulated))
        self.flash = FlashReader(board)
        self._streams = {Space.FLASH: self.flash.stream} | ({Space.SDRAM: Stream(board)} if board.sdram_bytes else {})
        self.accelerator = Accelerator(board, self._streams, self.link.write)
        self.control = Control(self.accelerator, simulated=simulated)
        # Regions a quarter of the address space long take two bits to tell apart.
        self.cpu_memory = CpuMemory(board)
        self.bus.add_slave("rom", self.cpu_memory.bus, SoCRegion(0, 1 << 30))
        self.bus.add_slave("memory", self.accelerator.bus, SoCRegion(MEMORY_ORIGIN, 1 << 30, cached=False))

    def attach_sdram(self, phy: Any, chip: Any) -> None:
        self.sdram_phy, self.sdram_timing = phy, chip.timing_settings
        settings = ControllerSettings(cmd_buffer_depth=4, with_auto_precharge=False)
        self.sdram = LiteDRAMCore(
            phy, chip.geom_settings, chip.timing_settings, self.board.clock_hz, controller_settings=settings
        )
        port = self.sdram.crossbar.get_port()
        self.sdram_streams = SdramStreams(self.board, port, self._streams[Space.SDRAM], self.accelerator.sequencer)

    def add_csr_bridge(self, name: str = "csr", origin: int | None = None, register: bool = False) -> None:
        """Unregistered, it is the UP5K's slowest path."""
        super().add_csr_bridge(name, origin, register=True)
        self.bus.regions[name].size_pow2 = 1 << 30
