//! The prototypes of the C library's commonest functions, for files that have no DWARF to give them.

use crate::signature::Signature;

/// A parameter called `text` is a string that is only read, and one called `format` is that of `printf`.
const PROTOTYPES: &str = "
    int printf(char *format); int fprintf(void *, char *format); int sprintf(char *, char *format);
    int snprintf(char *, size_t, char *format); int puts(char *text); int fputs(char *text, void *);
    int putchar(int); int putc(int, void *); int fputc(int, void *); int fflush(void *); void perror(char *text);
    size_t fwrite(void *, size_t, size_t, void *); size_t fread(void *, size_t, size_t, void *);
    int getchar(void); int getc(void *); int fgetc(void *); char *fgets(char *, int, void *);
    void *fopen(char *text, char *text); int fclose(void *);
    void free(void *); void *realloc(void *, size_t); char *strdup(char *text); char *getenv(char *text);
    int rand(void); void srand(unsigned); long time(void *); long clock(void);
    int atoi(char *text); long atol(char *text); double atof(char *text); long strtol(char *, char **, int);
    char *strncpy(char *, char *, size_t); char *strncat(char *, char *, size_t); char *strrchr(char *, int);
    char *strstr(char *, char *); char *strtok(char *, char *); size_t strspn(char *text, char *text);
    size_t strcspn(char *text, char *text); int toupper(int); int tolower(int);
    double sqrt(double); double pow(double, double); double exp(double); double log(double); double log2(double);
    double log10(double); double sin(double); double cos(double); double tan(double); double floor(double);
    double ceil(double); double round(double); double fmod(double, double); float sqrtf(float);
    ssize_t read(int, void *, size_t); ssize_t write(int, void *, size_t); int close(int)";

pub(super) fn standard(name: &str) -> Option<Signature> {
    PROTOTYPES.split(';').filter_map(|text| Signature::parse(text).ok()).find(|signature| signature.name == name)
}

/// The prototype of the arguments that `format` asks for, if it has only conversions that are understood.
pub(super) fn conversions(format: &[u8]) -> Option<Signature> {
    let mut types = Vec::new();
    let mut rest = format.iter().copied();
    while rest.any(|byte| byte == b'%') {
        let mut integer = "int";
        loop {
            match rest.next()? {
                b'-' | b'+' | b' ' | b'#' | b'.' | b'h' | b'0'..=b'9' => continue,
                b'*' => {
                    types.push("int");
                    continue;
                }
                size @ (b'l' | b'z' | b't' | b'j') => {
                    integer = if integer == "long" || size == b'j' { "long long" } else { "long" };
                    continue;
                }
                b'%' => {}
                b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => types.push(integer),
                b'c' => types.push("int"),
                b's' if integer == "int" => types.push("char *text"),
                b'p' => types.push("void *"),
                b'f' | b'F' | b'e' | b'E' | b'g' | b'G' => types.push("double"),
                _ => return None,
            }
            break;
        }
    }
    Signature::parse(&format!("void f({})", types.join(","))).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_prototype_parses() {
        PROTOTYPES.split(';').for_each(|text| drop(Signature::parse(text).unwrap()));
    }

    #[test]
    fn a_format_gives_its_arguments() {
        let expected = Signature::parse("void f(int, long, char *, int, double, long long)").unwrap();
        assert!(conversions(b"%d%% of %-8zu: %s %.*f %lld").unwrap().is_like(&expected));
        assert!([&b"%n"[..], b"%1$d", b"%Lf", b"100%"].into_iter().all(|format| conversions(format).is_none()));
    }
}
