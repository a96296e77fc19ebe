"""Starts jobs and vramscope, and reads what they make. It never imports PyTorch."""
