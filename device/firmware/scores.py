"""Ranking a network's int8 outputs."""

import micropython


@micropython.viper
def highest(outputs, left_out: int) -> int:
    """Its index. Of equal outputs the first wins."""
    scores = ptr8(outputs)
    best = 0
    best_score = -1
    for index in range(int(len(outputs))):
        if index != left_out and (scores[index] ^ 128) > best_score:
            best = index
            best_score = scores[index] ^ 128
    return best


def lead(scores: bytearray, best: int, runner_up: int) -> int:
    return (scores[best] ^ 128) - (scores[runner_up] ^ 128)
