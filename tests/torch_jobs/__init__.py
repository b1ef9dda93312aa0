"""Real PyTorch jobs on the simulator, with one planted fault each, and the score of gpuvane's verdicts on them."""
