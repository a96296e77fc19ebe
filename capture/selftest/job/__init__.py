"""The process that is captured. It is plain PyTorch, and knows nothing of vramscope."""
