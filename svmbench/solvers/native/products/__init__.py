"""Products with the data and with the kernel matrix."""
