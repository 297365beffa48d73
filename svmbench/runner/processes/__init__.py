"""The processes that solve and certify, and the limits that they are held to."""
