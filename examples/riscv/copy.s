# Copies a2 bytes from a1 to a0.
copy:
    add  t1, a1, a2
    mv   t0, a0
1:  beq  a1, t1, 2f
    lbu  t2, 0(a1)
    sb   t2, 0(t0)
    addi a1, a1, 1
    addi t0, t0, 1
    j    1b
2:  ret
