"""Builtins and the standard library, for concrete runs. `py_str_split` is `str.split`.

The files share one namespace. A name that one only declares is a function of another, or a primitive of `builtins.rs`.
Calling `_unmodelled`, or making a call that a signature here does not take, drops the run. `...` stands for an argument
that is left out. A `Value` is any object of a run, and each function checks the types that it needs.
"""
