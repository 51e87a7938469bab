"""Compiles an int8 .tflite file for one board's accelerator.

graph -> lowering (operators) -> layers -> planning -> steps -> commands -> linking -> program
"""
