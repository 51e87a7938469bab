"""Signed multipliers, in DSP blocks or in logic. Each takes LATENCY cycles."""

from migen import Cat, ClockSignal, Instance, Mux, Signal

from edgeglyph_gateware.hdl import Logic, Value, split

LATENCY = {"ice40": 2, "ecp5": 3}
Pair = tuple[Value, Value]


def in_logic(logic: Logic, left: Value, right: Value) -> Value:
    """Shifts and adds, which synthesis will not turn into a DSP block that the chip does not have."""
    part_bits = 4 if len(right) == 8 else 3  # As many as one cycle can add up.

    def times(bits: Value, *, top_is_sign: bool) -> Value:
        total, settled = logic.wire(Mux(bits[0], left, 0), len(left) + 1, signed=True), []
        for index in range(1, len(bits)):
            settled.append(total[0])
            upper = logic.wire(total[1:], signed=True)
            changed = upper - left if top_is_sign and index == len(bits) - 1 else upper + left
            total = logic.wire(Mux(bits[index], logic.wire(changed, len(left) + 1), upper), len(left) + 1)
        return logic.register(Cat(*settled, total), signed=True)

    parts = split(right, part_bits)
    total, *others = (times(part, top_is_sign=part is parts[-1]) for part in parts)
    settled = []
    for other in others:
        settled.append(total[:part_bits])
        total = logic.wire(other + logic.wire(total[part_bits:], signed=True), len(other))
    return logic.register(Cat(*settled, total), signed=True)


def in_ecp5_dsp(logic: Logic, left: Value, right: Value) -> Value:
    # The second register lets the product cross the chip: the blocks lie in a few long rows.
    return logic.register(logic.register(logic.register(left) * logic.register(right), len(left) + len(right)))


def in_ecp5_logic(logic: Logic, left: Value, right: Value) -> Value:
    return in_logic(logic, logic.register(left), logic.register(right))


def two_in_ice40_dsp(logic: Logic, first: Pair, second: Pair) -> list[Value]:
    """Two 8-bit products."""
    modes = {"MODE_8x8": 1, "TOP_8x8_MULT_REG": 1, "BOT_8x8_MULT_REG": 1, "B_SIGNED": 1, "A_SIGNED": 1}
    both = _mac16(logic, Cat(first[0], second[0]), Cat(first[1], second[1]), 2, modes)
    return [logic.wire(both[:16], signed=True), logic.wire(both[16:], signed=True)]


def wide_in_ice40_dsp(logic: Logic, left: Value, unsigned_right: Value) -> Value:
    """One 16-bit product."""
    modes = {"A_SIGNED": int(left.signed), "PIPELINE_16x16_MULT_REG2": 1}
    return logic.wire(_mac16(logic, left, unsigned_right, 3, modes), signed=left.signed)


def _mac16(logic: Logic, a: Value, b: Value, output_select: int, modes: dict[str, int]) -> Value:
    # nextpnr times every port of this block as if it were registered, so every port that we use is.
    modes = modes | {"A_REG": 1, "B_REG": 1, "TOPOUTPUT_SELECT": output_select, "BOTOUTPUT_SELECT": output_select}
    unused = "AHOLD BHOLD CHOLD DHOLD IRSTTOP IRSTBOT ORSTTOP ORSTBOT OLOADTOP OLOADBOT ADDSUBTOP ADDSUBBOT"
    product = Signal(32)
    logic.specials += Instance(
        "SB_MAC16",
        *(Instance.Parameter(name, value) for name, value in modes.items()),
        *(Instance.Input(name, 0) for name in [*unused.split(), "OHOLDTOP", "OHOLDBOT", "CI"]),
        *(Instance.Input(name, logic.wire(value, 16)) for name, value in {"A": a, "B": b, "C": 0, "D": 0}.items()),
        i_CLK=ClockSignal(),
        i_CE=1,
        o_O=product,
    )
    return product
