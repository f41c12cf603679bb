# The absolute value of a0, without a branch.
abs:
    srai t0, a0, 31
    xor  a0, a0, t0
    sub  a0, a0, t0
    ret
