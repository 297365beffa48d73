"""How loops are compiled: numba's settings, a SIMD type, and dense and sparse rows."""
