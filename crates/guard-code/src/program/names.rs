//! The names that Python 3.8 to 3.14 define. They tell what is merely not modelled from what raises.

/// Each built-in exception, and its base.
const EXCEPTIONS: [(&str, &str); 71] = [
    ("BaseException", ""), ("Exception", "BaseException"), ("ArithmeticError", "Exception"),
    ("ZeroDivisionError", "ArithmeticError"), ("OverflowError", "ArithmeticError"), ("ValueError", "Exception"),
    ("TypeError", "Exception"), ("LookupError", "Exception"), ("IndexError", "LookupError"),
    ("KeyError", "LookupError"), ("AssertionError", "Exception"), ("AttributeError", "Exception"),
    ("NameError", "Exception"), ("UnboundLocalError", "NameError"), ("RuntimeError", "Exception"),
    ("RecursionError", "RuntimeError"), ("NotImplementedError", "RuntimeError"), ("StopIteration", "Exception"),
    ("StopAsyncIteration", "Exception"), ("FloatingPointError", "ArithmeticError"), ("BufferError", "Exception"),
    ("EOFError", "Exception"), ("ImportError", "Exception"), ("ModuleNotFoundError", "ImportError"),
    ("MemoryError", "Exception"), ("ReferenceError", "Exception"), ("SystemError", "Exception"),
    ("SyntaxError", "Exception"), ("IndentationError", "SyntaxError"), ("TabError", "IndentationError"),
    ("UnicodeError", "ValueError"), ("UnicodeDecodeError", "UnicodeError"), ("UnicodeEncodeError", "UnicodeError"),
    ("UnicodeTranslateError", "UnicodeError"), ("SystemExit", "BaseException"), ("GeneratorExit", "BaseException"),
    ("KeyboardInterrupt", "BaseException"), ("OSError", "Exception"), ("BlockingIOError", "OSError"),
    ("ChildProcessError", "OSError"), ("ConnectionError", "OSError"), ("BrokenPipeError", "ConnectionError"),
    ("ConnectionAbortedError", "ConnectionError"), ("ConnectionRefusedError", "ConnectionError"),
    ("ConnectionResetError", "ConnectionError"), ("FileExistsError", "OSError"), ("FileNotFoundError", "OSError"),
    ("InterruptedError", "OSError"), ("IsADirectoryError", "OSError"), ("NotADirectoryError", "OSError"),
    ("PermissionError", "OSError"), ("ProcessLookupError", "OSError"), ("TimeoutError", "OSError"),
    ("Warning", "Exception"), ("BytesWarning", "Warning"), ("DeprecationWarning", "Warning"),
    ("EncodingWarning", "Warning"), ("FutureWarning", "Warning"), ("ImportWarning", "Warning"),
    ("PendingDeprecationWarning", "Warning"), ("ResourceWarning", "Warning"), ("RuntimeWarning", "Warning"),
    ("SyntaxWarning", "Warning"), ("UnicodeWarning", "Warning"), ("UserWarning", "Warning"),
    ("BaseExceptionGroup", "BaseException"), ("ExceptionGroup", "Exception"),
    ("PythonFinalizationError", "RuntimeError"), ("dataclasses.FrozenInstanceError", "AttributeError"),
    ("statistics.StatisticsError", "ValueError"), ("json.JSONDecodeError", "ValueError"),
];

const BUILTINS: [&str; 81] = [
    "len", "abs", "min", "max", "int", "range", "all", "any", "sum", "str", "float", "bool", "list", "dict", "set",
    "tuple", "sorted", "enumerate", "zip", "reversed", "round", "divmod", "pow", "print", "isinstance", "aiter",
    "anext", "ascii", "bin", "breakpoint", "bytearray", "bytes", "callable", "chr", "classmethod", "compile",
    "complex", "copyright", "credits", "delattr", "dir", "eval", "exec", "exit", "filter", "format", "frozenset",
    "getattr", "globals", "hasattr", "hash", "help", "hex", "id", "input", "issubclass", "iter", "license", "locals",
    "map", "memoryview", "next", "object", "oct", "open", "ord", "property", "quit", "repr", "setattr", "slice",
    "staticmethod", "super", "type", "vars", "Ellipsis", "NotImplemented", "IOError", "EnvironmentError",
    "WindowsError", "reveal_type",
];

const INT: &str = "as_integer_ratio bit_count bit_length conjugate denominator from_bytes imag is_integer numerator \
    real to_bytes";
const FLOAT: &str = "as_integer_ratio conjugate from_number fromhex hex imag is_integer real";
const STR: &str = "capitalize casefold center count encode endswith expandtabs find format format_map index isalnum \
    isalpha isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper join ljust \
    lower lstrip maketrans partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip \
    split splitlines startswith strip swapcase title translate upper zfill";
const LIST: &str = "append clear copy count extend index insert pop remove reverse sort";
const DICT: &str = "clear copy fromkeys get items keys pop popitem setdefault update values";
const SET: &str = "add clear copy difference difference_update discard intersection intersection_update isdisjoint \
    issubset issuperset pop remove symmetric_difference symmetric_difference_update union update";
const FROZEN_SET: &str = "copy difference intersection isdisjoint issubset issuperset symmetric_difference union";

/// The built-in exception `name`, and its base.
pub fn exception(name: &str) -> Option<(&'static str, &'static str)> {
    let name = if matches!(name, "IOError" | "EnvironmentError") { "OSError" } else { name };
    EXCEPTIONS.iter().copied().find(|known| known.0 == name)
}

/// Whether every module can use `name`.
pub fn is_builtin(name: &str) -> bool {
    BUILTINS.contains(&name) || name.starts_with("__") || exception(name).is_some()
}

/// Whether a value of the built-in type `owner` may have the attribute `name`.
pub fn has_attribute(owner: &str, name: &str) -> bool {
    let known = match owner {
        _ if name.starts_with("__") => return true,
        "NoneType" => "",
        "int" | "bool" => INT,
        "float" => FLOAT,
        "str" => STR,
        "list" => LIST,
        "tuple" => "count index",
        "dict" => DICT,
        "set" => SET,
        "frozenset" => FROZEN_SET,
        _ => return true,
    };
    known.split(' ').any(|known| known == name)
}
