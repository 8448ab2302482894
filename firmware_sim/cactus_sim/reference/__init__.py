"""The float reference: the tracker's arithmetic, stated a second time in NumPy. It imports no kernel.

`where`, `what` and `pictures` hold one short function for each equation. `FloatStages` strings them together over the
tracker's state, and says with each result how far the number formats let the integer one lie from it.
"""
