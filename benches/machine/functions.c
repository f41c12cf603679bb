/* Small functions, each with a property in compare.py that holds. */
int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }
int distance(int a, int b) { return a > b ? a - b : b - a; }
unsigned round_up(unsigned size) { return (size + 7) & ~7u; }
int weekday_hours(unsigned day) { static const char hours[7] = {8, 8, 8, 8, 6, 0, 0}; return day < 7 ? hours[day] : 0; }
int grade(int score) { if (score >= 90) return 4; if (score >= 80) return 3; if (score >= 70) return 2; return score >= 60; }
int median(int a, int b, int c) { return a < b ? (b < c ? b : a < c ? c : a) : (a < c ? a : b < c ? c : b); }

unsigned spin(void)
{
    unsigned table[64], x = 1;
    for (unsigned i = 0; i < 64; i++)
        table[i] = i;
    for (unsigned i = 0; i < 2000000; i++) {
        x = x * 1664525 + 1013904223;
        table[x >> 26] += i;
    }
    return table[3];
}

int main(void)
{
    volatile unsigned result = spin();
    return 0;
}
