//! Static glibc programs, from their entry to their exit.

use guard_core::{Context, ReportOf, Spec, Verdict, Verifier};
use guard_x86::{Hex, MachineCounterexample, SyscallResult, X86Spec, X86Verifier};

use crate::tools::{Built, build};

const HEADERS: &str = "#include <ctype.h>\n#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <unistd.h>\n";

fn program(source: &str, level: &str) -> Option<Built> {
    build("in.c", &format!("{HEADERS}{source}"), &[level, "-static", "-no-pie", "-w", "-U_FORTIFY_SOURCE"])
}

fn check(built: &Built, stdin_max: usize, ensures: &str) -> ReportOf<X86Verifier> {
    let verifier = X86Spec::new().process(stdin_max).ensures(ensures).compile().unwrap();
    verifier.check(&built.code(), &Context::within(std::time::Duration::from_secs(120))).unwrap()
}

const REPORT: &str = r#"
    static int ascending(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }
    int main(void) {
        char *line = malloc(200000), *end, copy[64] = "";
        if (!fgets(line, 40, stdin)) return 9;
        long number = strtol(line, &end, 10);
        strcat(strcpy(copy, end), strchr(line, 'x') ? "+x" : "-");
        qsort(copy, strlen(copy), 1, ascending);
        line = realloc(line, 50);
        printf("%ld %#lx [%-30s] %c %d\n", number / 7, number, copy, toupper(*end), memcmp(line, "12", 2) > 0);
        free(line);
        return number & 63;
    }"#;

#[test]
fn a_concrete_run_gives_what_the_native_one_gives() {
    let random = &mut fastrand::Rng::with_seed(3);
    for built in ["-O0", "-O2"].into_iter().filter_map(|level| program(REPORT, level)) {
        for _ in 0..4 {
            let word: String = (0..random.usize(1..20)).map(|_| random.lowercase()).collect();
            let stdin = format!("{}{word}\n", random.i32(..)).into_bytes();
            let native = built.run(&stdin);
            let call =
                |call: &str, bytes: &[u8]| SyscallResult { call: call.into(), result: bytes.len() as i64, errno: None };
            let syscalls = vec![call("read", &stdin), call("write", &native.stdout)];
            let input = MachineCounterexample { stdin: Some(Hex(stdin)), syscalls, ..Default::default() };
            let outcome = format!(
                "(exit_code, stdout) == ({}, b\"{}\")",
                native.status.code().unwrap(),
                native.stdout.escape_ascii()
            );
            for (condition, breaks) in [(format!("not {outcome}"), true), (outcome, false)] {
                let verifier = X86Spec::new().process(64).ensures(&condition).compile().unwrap();
                assert_eq!(verifier.replay(&built.code(), &input, &Context::default()).unwrap(), breaks, "{condition}");
            }
        }
    }
}

#[test]
fn the_example_is_proved_and_the_input_for_its_twin_flips_the_real_flag() {
    let source = include_str!("../../../../examples/x86/guestbook.c");
    let Some(safe) = program(source, "-O2") else { return };
    assert_eq!(check(&safe, 64, "b'owner' not in stdout").status(), guard_core::Status::Proved);
    let twin = program(&format!("#define LIMIT 48\n{source}"), "-O2").unwrap();
    let report = check(&twin, 64, "b'owner' not in stdout");
    assert_eq!(twin.run(&report.counterexample().unwrap().stdin.as_ref().unwrap().0).stdout, b"welcome, owner\n");
}

#[test]
fn a_loop_over_64_unknown_bytes_does_not_explode() {
    let source = "int main(void) { char text[64]; int n = read(0, text, 64), digits = 0;
        for (int i = 0; i < n; i++) if (text[i] >= '0' && text[i] <= '9') digits++;
        return digits; }";
    for built in ["-O0", "-O2"].into_iter().filter_map(|level| program(source, level)) {
        assert_eq!(check(&built, 64, "exit_code <= len(stdin)").status(), guard_core::Status::Proved);
        let report = check(&built, 64, "exit_code != 3");
        assert_eq!(built.run(&report.counterexample().unwrap().stdin.as_ref().unwrap().0).status.code(), Some(3));
    }
}

#[test]
fn string_functions_run_on_unknown_bytes() {
    let source = "int main(void) { char *name = calloc(1, 16), line[32];
        if (read(0, name, 12) < 0) return 1;
        size_t size = strlen(name);
        memcpy(line, name, size); line[size] = '!';
        return write(1, line, size + 1) != size + 1; }";
    let Some(built) = program(source, "-O2") else { return };
    assert_eq!(
        check(&built, 16, "implies(exit_code == 0, stdout.endswith(b'!') and 0 not in stdout)").status(),
        guard_core::Status::Proved
    );
}

#[test]
fn a_crash_refutes_and_is_real() {
    for source in [
        "int main(void) { char c = 0; read(0, &c, 1); if (c == 'q') abort(); return 0; }",
        "int main(void) { int *volatile p = malloc(4); char c = 0; read(0, &c, 1); if (c == 7) p = 0; return *p; }",
        "int main(void) { volatile int by = 1; read(0, (void *)&by, 1); return 100 / by; }",
        "int main(void) { char *volatile p = malloc(9), c = 0; read(0, &c, 1); free(p); if (c) free(p); return 0; }",
        "int main(void) { char name[8]; read(0, name, 64); return 0; }",
    ] {
        let Some(built) = program(source, "-O1") else { return };
        let report = check(&built, 64, "True");
        assert_eq!(
            report.findings().first().map(|finding| &*finding.rule),
            Some("fault"),
            "{source}: {:?}",
            report.outcome
        );
        assert_eq!(
            built.run(&report.counterexample().unwrap().stdin.as_ref().unwrap().0).status.code(),
            None,
            "{source}"
        );
    }
}

#[test]
fn a_short_write_is_one_of_the_things_that_happen() {
    let Some(built) = program("int main(void) { return write(1, \"done\", 4) < 0; }", "-O2") else { return };
    let report = check(&built, 0, "implies(exit_code == 0, stdout == b'done')");
    assert!((1..4).contains(&report.counterexample().unwrap().syscalls[0].result));
}

#[test]
fn a_thread_or_another_system_call_is_unknown() {
    for (source, cause) in [
        (
            "void *f(void *p) { return p; } int main(void) { pthread_t t; return pthread_create(&t, 0, f, 0); }",
            "single-threaded",
        ),
        ("int main(void) { return unlink(\"/nonexistent\") == 0; }", "system call 87"),
        ("int main(void) { char link[9]; return readlink(\"/\", link, 9) > 0; }", "system call 89"),
    ] {
        let Some(built) = program(source, "-O2") else { return };
        let report = check(&built, 0, "exit_code == 0");
        assert!(
            report.reason().is_some_and(|reason| reason.to_string().contains(cause)),
            "{source}: {:?}",
            report.outcome
        );
    }
}

#[test]
fn a_program_that_looks_at_its_launch_or_its_cpu_is_not_proved() {
    for source in [
        "int main(int argc) { return argc > 1; }",
        "int main(int argc, char **argv) { return argv[1] != 0; }",
        "int main(void) { return getenv(\"LOUD\") != 0; }",
        "int loud; __attribute__((constructor)) void set(void) { loud = !!getenv(\"LOUD\"); } int main(void) { return loud; }",
        "int main(int argc, char **argv, char **envp) { return envp - argv != 2; }",
        "int main(void) { return getpid() == 77; }",
        "int main(void) { volatile long unset[700]; return unset[9] == 0x2f2f2f2f; }",
        "int main(void) { return __builtin_cpu_supports(\"avx2\"); }",
        "#include <sys/platform/x86.h>\nint main(void) { return CPU_FEATURE_ACTIVE(AVX2); }",
    ] {
        // No symbol says where the start-up ends.
        let Some(built) = build("in.c", &format!("{HEADERS}{source}"), &["-O1", "-static", "-s", "-w"]) else { return };
        assert!(!check(&built, 0, "exit_code == 0").is_proved(), "{source}");
    }
}

#[test]
fn what_the_c_library_noted_of_the_launch_is_unknown() {
    for source in [
        "#include <sys/auxv.h>\nint main(void) { return getauxval(AT_HWCAP2) != 0; }",
        "int main(void) { return sysconf(_SC_LEVEL1_DCACHE_SIZE) > 1; }",
    ] {
        for flag in ["-O1", "-s"] {
            let Some(built) = program(source, flag) else { return };
            assert_eq!(check(&built, 0, "exit_code == 0").status(), guard_core::Status::Unknown, "{source} {flag}");
        }
    }
}

#[test]
fn a_streams_status_is_that_of_any_real_pipe() {
    use guard_core::Status::{Proved, Unknown};
    for (fact, status) in [
        ("S_ISFIFO(s.st_mode) && s.st_nlink == 1 && s.st_size == 0 && s.st_blksize == 4096", Proved),
        ("s.st_ino != 0", Unknown),
        ("s.st_dev != 0", Unknown),
        ("s.st_mtime != 0", Unknown),
        ("s.st_uid != 54321", Unknown),
        ("fstatat(0, \"/\", &s, 0x1000) == 0 && S_ISDIR(s.st_mode)", Unknown),
    ] {
        let source = format!("#include <sys/stat.h>\nint main(void) {{ struct stat s; fstat(0, &s); return {fact}; }}");
        let Some(built) = program(&source, "-O1") else { return };
        assert_eq!(built.run(b"").status.code(), Some(1), "{fact}");
        assert_eq!(check(&built, 0, "exit_code == 1").status(), status, "{fact}");
    }
}

#[test]
fn a_system_call_does_what_the_kernel_does_or_is_unknown() {
    use guard_core::Status::{Proved, Unknown};
    const START: &str = "#include <errno.h>\n#include <signal.h>\n#include <sys/mman.h>\n#include <sys/stat.h>
        #include <sys/syscall.h>\n#include <sys/uio.h>
        #define MAP(at, size) mmap((void *)at, size, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
        sigset_t all, old; volatile char *p, *q; struct iovec many[1025] = {{\"a\", 1}};";
    for (body, status) in [
        (
            "sigprocmask(SIG_BLOCK, &all, 0); sigprocmask(SIG_UNBLOCK, &all, &old);
          return sigismember(&old, SIGTERM) && !sigismember(&old, SIGKILL);",
            Proved,
        ),
        (
            "sigprocmask(SIG_SETMASK, &all, 0); sigprocmask(SIG_UNBLOCK, &all, 0); sigprocmask(0, 0, &old);
          return !sigismember(&old, SIGINT);",
            Proved,
        ),
        ("sigprocmask(SIG_BLOCK, &all, 0); raise(SIGABRT); return 1;", Unknown),
        ("return sigprocmask(77, &all, 0) < 0;", Unknown),
        ("return syscall(SYS_rt_sigprocmask, 0, 8, 0, 8) < 0;", Unknown),
        ("return syscall(SYS_rt_sigaction, SIGINT, 0, 0, 3) < 0;", Unknown),
        ("return syscall(SYS_tgkill, 0, 0, SIGABRT) < 0;", Unknown),
        ("return lseek(0, 0, 77) < 0 && errno == EINVAL;", Unknown),
        ("return fstat(0, (void *)8) < 0;", Unknown),
        ("return writev(1, many, 1025) < 0;", Unknown),
        ("return writev(1, (void *)8, 1) < 0;", Unknown),
        ("return MAP(0x20000000, 4096) == (void *)0x20000000;", Unknown),
        ("return syscall(SYS_mmap, 0L, 4096L, 3L, 0x22L, -1L, 1L) < 0;", Unknown),
        (
            "p = MAP(0, 65536); MAP(0, 65536); *p = 7; munmap(p, 65536); q = MAP(0, 65536);
          return *q == 0;",
            Proved,
        ),
        ("munmap(p = MAP(0, 65536), 65536); return p == MAP(0, 65536);", Unknown),
    ] {
        let source = format!("{START} int main(void) {{ sigfillset(&all); {body} }}");
        let Some(built) = program(&source, "-O1") else { return };
        assert_eq!(built.run(b"").status.code(), Some(1), "{body}");
        assert_eq!(check(&built, 0, "exit_code == 1").status(), status, "{body}");
    }
}

#[test]
fn an_unused_argument_count_costs_no_proof_and_one_launch_can_refute() {
    let Some(unused) = program("int main(int argc, char **argv) { return 0; }", "-O0") else { return };
    assert!(check(&unused, 0, "exit_code == 0").is_proved());
    let alone = program("int main(int argc, char **argv) { return argv[argc] == 0 && argc == 1; }", "-O0").unwrap();
    assert!(!check(&alone, 0, "exit_code == 0").is_proved());
    let counts = program("int main(int argc) { return argc; }", "-O0").unwrap();
    let report = check(&counts, 0, "exit_code == 0");
    assert_eq!(
        report.counterexample().unwrap().result["exit_code"],
        counts.run(b"").status.code().unwrap().to_string()
    );
}

#[test]
fn code_without_a_c_library_has_no_start_up() {
    for (load, is_proved) in [("mov (%rsp), %edi", false), ("mov $1, %edi", true)] {
        let source = format!(".globl _start\n_start: {load}; dec %edi; mov $60, %eax; syscall\n");
        let Some(built) = build("in.s", &source, &["-nostdlib", "-static"]) else { return };
        assert_eq!(check(&built, 0, "exit_code == 0").is_proved(), is_proved);
    }
}
