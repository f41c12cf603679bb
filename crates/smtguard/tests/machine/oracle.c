/* Runs each mutant on many buffers that touch an unmapped page, and prints 1 for one that fails and 0 for any other. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

typedef unsigned char byte;
extern struct { long (*run)(byte *, long, long); const char *name; } mutants[];

static int holds(const char *name, const byte *p, long n, long c, long result) {
    long matches = 0, most = 0;
    for (long i = 0; i < n; i++) matches += p[i] == c, most = p[i] > most ? p[i] : most;
    if (!strcmp(name, "fill")) return matches == n;
    if (!strcmp(name, "find")) return result == -1 ? !matches : 0 <= result && result < n && p[result] == c;
    if (!strcmp(name, "largest")) return !n || (result & 255) >= most;
    if (!strcmp(name, "squeeze")) return 0 <= result && result <= n;
    if (!strcmp(name, "clamp")) return 7 <= result && result <= n + 7;
    return 1;
}

static int fails(int at) {
    byte *page = (byte *)mmap(0, 3 * 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + 4096;
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
    /* A mutant that never ends breaks no spec here. */
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 300000}, 0);
    for (int round = 0; round < 600; round++) {
        long n = round < 500 ? rand() % 9 : rand() % 300, values = round % 3 ? 4 : 256, c = rand() % values;
        byte *p = round % 2 ? page : page + 4096 - n;
        for (long i = 0; i < n; i++) p[i] = rand() % values;
        if (!holds(mutants[at].name, p, n, c, mutants[at].run(p, n, c))) return 1;
    }
    return 0;
}

int main(void) {
    for (int at = 0, status; mutants[at].run; at++) {
        if (!fork()) {
            /* A crash leaves no core file. */
            static char stack[1 << 16];
            sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
            for (int number = SIGILL; number <= SIGSEGV; number++)
                sigaction(number, &(struct sigaction){.sa_handler = _exit, .sa_flags = SA_ONSTACK}, 0);
            _exit(fails(at));
        }
        wait(&status);
        putchar(WIFEXITED(status) && WEXITSTATUS(status) ? '1' : '0');
    }
}
