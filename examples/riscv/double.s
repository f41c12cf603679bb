add a0, a1, a1
