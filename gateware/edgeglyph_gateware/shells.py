"""The SoC inside a board's pins and clocks, or inside the simulator's."""

import logging
from typing import Any

from litedram.modules import MT48LC16M16
from litedram.phy import GENSDRPHY
from litedram.phy.model import SDRAMPHYModel
from litex.build.generic_platform import IOStandard, Misc, Pins, Subsignal
from litex.build.io import DDROutput
from litex.build.sim import SimPlatform
from litex.gen import LiteXModule
from litex.soc.cores.clock import ECP5PLL, iCE40PLL
from litex_boards.platforms import icebreaker, radiona_ulx3s
from migen import Cat, ClockDomain, ClockSignal, If, Instance, Signal, TSTriple

from edgeglyph_gateware.boards import Board
from edgeglyph_gateware.soc import SoC

HEADER_PINS = {"ice40": {"rx": "PMOD1A:0", "tx": "PMOD1A:1"}, "ecp5": {"rx": "B11", "tx": "C11"}}
"""For the Pico. On the ULX3S they are GP0 and GN0."""


def on_board(board: Board) -> SoC:
    return _on_icebreaker(board) if board.family == "ice40" else _on_ulx3s(board)


def in_simulator(board: Board) -> SoC:
    names = {"clock": 1, "reset": 1, "rx": 1, "tx": 1, "listening": 1, "flash_lines": 4}
    names |= dict.fromkeys(("flash_deselect", "flash_clock", "flash_out"), 1)
    platform = SimPlatform("SIM", [(name, 0, Pins(bits)) for name, bits in names.items()])
    pins = {name: platform.request(name) for name in names}
    soc = _soc(board, platform, simulated=True)
    flash = soc.flash
    soc.comb += [
        soc.crg.cd_sys.clk.eq(pins["clock"]),
        soc.crg.cd_sys.rst.eq(pins["reset"]),
        soc.rx.eq(pins["rx"]),
        pins["tx"].eq(soc.link.transmitter.pin),
        pins["listening"].eq(soc.link.listening),
        pins["flash_deselect"].eq(flash.deselect),
        pins["flash_clock"].eq(flash.pulse & ~pins["clock"] if board.flash_clock_divider == 1 else flash.pulse),
        pins["flash_out"].eq(flash.out),
        flash.lines.eq(pins["flash_lines"]),
    ]
    if board.sdram_bytes:
        chip = MT48LC16M16(board.clock_hz, "1:1")
        soc.attach_sdram(SDRAMPHYModel(chip, data_width=16, clk_freq=board.clock_hz), chip)
    return soc


def _soc(board: Board, platform: Any, *, simulated: bool = False) -> SoC:
    logging.disable(logging.INFO)  # LiteX describes every step of its own.
    soc = SoC(board, platform, simulated=simulated)
    soc.crg = LiteXModule()
    soc.crg.cd_sys = ClockDomain("sys")
    return soc


def _on_icebreaker(board: Board) -> SoC:
    soc = _soc(board, icebreaker.Platform())
    platform, crg = soc.platform, soc.crg
    crg.pll = iCE40PLL(primitive="SB_PLL40_PAD")
    crg.pll.register_clkin(platform.request("clk12"), 12e6)
    crg.pll.create_clkout(crg.cd_sys, board.clock_hz, margin=0, with_reset=False)
    # The block RAM reads as zeros for some microseconds after configuration.
    crg.cd_start = ClockDomain("start", reset_less=True)
    waited, may_run = Signal(9), Signal(2)
    crg.comb += crg.cd_start.clk.eq(crg.cd_sys.clk), crg.cd_sys.rst.eq(~waited[-1])
    crg.sync.start += [
        may_run.eq(Cat(crg.pll.locked & platform.request("user_btn_n"), may_run)),
        If(~may_run[-1], waited.eq(0)).Elif(~waited[-1], waited.eq(waited + 1)),
    ]
    soc.comb += platform.request("user_ledg_n").eq(~soc.link.listening)
    _wire_serial(soc)
    pads = platform.request("spiflash4x")
    soc.specials += DDROutput(0, soc.flash.pulse, pads.clk)
    _wire_flash(soc, pads)
    return soc


def _on_ulx3s(board: Board) -> SoC:
    soc = _soc(board, radiona_ulx3s.Platform(device=board.device))
    platform, crg = soc.platform, soc.crg
    crg.cd_sdram = ClockDomain("sdram")
    crg.pll = ECP5PLL()
    crg.comb += crg.pll.reset.eq(platform.request("rst"))
    crg.pll.register_clkin(platform.request("clk25"), 25e6)
    crg.pll.create_clkout(crg.cd_sys, board.clock_hz, margin=1e-6)
    crg.pll.create_clkout(crg.cd_sdram, board.clock_hz, margin=1e-6, phase=90)
    soc.specials += DDROutput(1, 0, platform.request("sdram_clock"), ClockSignal("sdram"))
    soc.attach_sdram(GENSDRPHY(platform.request("sdram"), board.clock_hz), MT48LC16M16(board.clock_hz, "1:1"))
    soc.comb += platform.request("wifi_gpio0").eq(1)  # Or the board's ESP32 resets the FPGA.
    # Before version 3.1 that signal is on L2. Later boards use L2 otherwise, so it is pulled up and not driven.
    platform.add_extension([("early_wifi_gpio0", 0, Pins("L2"), IOStandard("LVCMOS33"), Misc("PULLMODE=UP"))])
    platform.request("early_wifi_gpio0")
    soc.comb += platform.request("user_led").eq(soc.link.listening)
    _wire_serial(soc)
    soc.specials += Instance("USRMCLK", i_USRMCLKI=soc.flash.pulse, i_USRMCLKTS=0)
    _wire_flash(soc, platform.request("spiflash4x"))
    return soc


def _wire_serial(soc: SoC) -> None:
    """Both ports share one UART. An idle or unplugged line is high, so either sender gets through."""
    pins = HEADER_PINS[soc.board.family]
    rx, tx = Subsignal("rx", Pins(pins["rx"]), Misc("PULLMODE=UP")), Subsignal("tx", Pins(pins["tx"]))
    soc.platform.add_extension([("header", 0, rx, tx, IOStandard("LVCMOS33"))])
    usb, header = soc.platform.request("serial"), soc.platform.request("header")
    header_rx = header.rx
    if soc.board.family == "ice40":  # LiteX writes no pin options for this family.
        header_rx = Signal()
        soc.specials += Instance("SB_IO", p_PIN_TYPE=1, p_PULLUP=1, io_PACKAGE_PIN=header.rx, o_D_IN_0=header_rx)
    soc.comb += soc.rx.eq(usb.rx & header_rx), usb.tx.eq(soc.link.transmitter.pin), header.tx.eq(usb.tx)


def _wire_flash(soc: SoC, pads: Any) -> None:
    """Lines 2 and 3 are write-protect and hold, which stay high unless they carry data."""
    flash = soc.flash
    lines = [TSTriple() for _ in pads.dq]
    soc.specials += [line.get_tristate(pads.dq[index]) for index, line in enumerate(lines)]
    soc.comb += pads.cs_n.eq(flash.deselect), flash.lines.eq(Cat(line.i for line in lines))
    soc.comb += lines[0].o.eq(flash.out), lines[0].oe.eq(flash.drives), lines[1].oe.eq(0)
    for line in lines[2:]:
        soc.comb += line.o.eq(1), line.oe.eq(flash.drives if len(flash.lines) == 4 else 1)
