"""The record of every update that training made, from which the weights at any step are replayed."""
