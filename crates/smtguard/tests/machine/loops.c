/* Loops over the `n` bytes at `p`. `oracle.c` says in C what `main.rs` asks of each. */
typedef unsigned char byte;

long fill(byte *p, long n, long c) { for (long i = 0; i < n; i++) p[i] = c; return 0; }

long find(byte *p, long n, long c) { for (long i = 0; i < n; i++) if (p[i] == c) return i; return -1; }

long largest(byte *p, long n) { long most = 0; for (long i = 0; i < n; i++) if (p[i] > most) most = p[i]; return most; }

long squeeze(byte *p, long n, long c) { long k = 0; for (long i = 0; i < n; i++) if (p[i] != c) p[k++] = p[i]; return k; }

long reverse(byte *p, long n) {
    for (long i = 0, j = n - 1; i < j; i++, j--) { byte t = p[i]; p[i] = p[j]; p[j] = t; }
    return 0;
}

long records(byte *p, long n) {
    long i = 0, last = 0;
    while (i + 1 < n && p[i] < n - i) { last = p[i + p[i]]; i += 1 + p[i]; }
    return last;
}

long clamp(byte *p, long n, long c) { return c < 7 ? 7 : c > n + 7 ? n + 7 : c; }
