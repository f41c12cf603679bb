"""Digests, `base64`, `struct` and `uuid`."""

from __future__ import annotations

import binascii
import hashlib
import struct
from dataclasses import dataclass
from typing import Any

from .binary import Bytes, as_binary, bytes_fromhex, method_int_to_bytes
from .primitives import (
    Strict,
    assume,
    byte_at,
    digest,
    known,
    pattern_fullmatch,
    pattern_matches,
    some,
    some_between,
    text_of,
    unmodelled,
)


class Hash:
    """It has each attribute of the real class."""

    def __init__(self, name: str, size: int, block: int, data: str) -> None:
        self.name = name
        self.digest_size = size
        self.block_size = block
        self._data = data

    def update(self, data: Any, /) -> None:
        self._data += as_binary(data)

    def copy(self) -> Hash:
        return Hash(self.name, self.digest_size, self.block_size, self._data)

    def digest(self) -> Bytes:
        exact = digest(self.name, self._data)
        if exact is not None:
            return Bytes(exact)
        data = some("a digest", str, self.name, self._data)
        assume(lambda: len(data) == self.digest_size)
        return Bytes(data)

    def hexdigest(self) -> str:
        return self.digest().hex()


def hashlib_md5(data: Strict[Bytes] = b"", /, *, usedforsecurity: bool = True) -> Hash:  # type: ignore[assignment]
    return Hash("md5", 16, 64, data._text)


def hashlib_sha1(data: Strict[Bytes] = b"", /, *, usedforsecurity: bool = True) -> Hash:  # type: ignore[assignment]
    return Hash("sha1", 20, 64, data._text)


def hashlib_sha224(data: Strict[Bytes] = b"", /, *, usedforsecurity: bool = True) -> Hash:  # type: ignore[assignment]
    return Hash("sha224", 28, 64, data._text)


def hashlib_sha256(data: Strict[Bytes] = b"", /, *, usedforsecurity: bool = True) -> Hash:  # type: ignore[assignment]
    return Hash("sha256", 32, 64, data._text)


def hashlib_sha384(data: Strict[Bytes] = b"", /, *, usedforsecurity: bool = True) -> Hash:  # type: ignore[assignment]
    return Hash("sha384", 48, 128, data._text)


def hashlib_sha512(data: Strict[Bytes] = b"", /, *, usedforsecurity: bool = True) -> Hash:  # type: ignore[assignment]
    return Hash("sha512", 64, 128, data._text)


def hashlib_sha3_256(data: Strict[Bytes] = b"", /) -> Hash:  # type: ignore[assignment]
    return Hash("sha3_256", 32, 136, data._text)


def hashlib_new(name: str, data: Strict[Bytes] = b"", /) -> Hash:  # type: ignore[assignment]
    makers = {"md5": hashlib_md5, "sha1": hashlib_sha1, "sha256": hashlib_sha256, "sha512": hashlib_sha512}
    if not known(name) or name not in makers:
        unmodelled("this algorithm")
    return makers[name](data)


def zlib_crc32(data: Strict[Bytes], /) -> int:
    if not known(data):
        return some_between("zlib.crc32", 0, 2**32 - 1, data)
    check = 0xFFFFFFFF
    for byte in data._items():
        check ^= byte
        for _ in range(8):
            check = check >> 1 ^ 0xEDB88320 * (check & 1)
    return check ^ 0xFFFFFFFF


def secrets_token_bytes(nbytes: int = 32) -> Bytes:
    if not 0 <= nbytes < 2**31:
        unmodelled("this number of random bytes")
    data = some("random bytes", str)
    assume(lambda: len(data) == nbytes)
    return Bytes(data)


def secrets_token_hex(nbytes: int = 32) -> str:
    return secrets_token_bytes(nbytes).hex()


def secrets_token_urlsafe(nbytes: int = 32) -> str:
    return in_base64(secrets_token_bytes(nbytes)._text, "-_")._text.rstrip("=")


def hmac_new(key: Strict[Bytes], msg: Strict[Bytes | None] = None, digestmod: Any = None) -> Hash:
    if digestmod is None:
        raise TypeError("no algorithm is given")
    if not isinstance(digestmod, str) and digestmod not in (hashlib.md5, hashlib.sha1, hashlib.sha256, hashlib.sha512):
        unmodelled("this algorithm")
    inner = hashlib_new(digestmod) if isinstance(digestmod, str) else digestmod()
    # The start stands for the key, in a way that sets it off from any message.
    data = some("a keyed start", str, key) + ("" if msg is None else msg._text)
    return Hash("hmac-" + inner.name, inner.digest_size, inner.block_size, data)


def hmac_compare_digest(a: Strict[str | Bytes], b: Strict[str | Bytes], /) -> bool:
    if isinstance(a, str) != isinstance(b, str) or (isinstance(a, str) and not (a.isascii() and b.isascii())):
        raise TypeError("only `bytes` and strings of ASCII can be compared so")
    return a == b


def secrets_compare_digest(a: Strict[str | Bytes], b: Strict[str | Bytes], /) -> bool:
    return hmac_compare_digest(a, b)


def binascii_hexlify(data: Strict[Bytes], /) -> Bytes:
    return Bytes(data.hex())


def binascii_unhexlify(text: Strict[str | Bytes], /) -> Bytes:
    if isinstance(text, str) and not text.isascii():
        raise ValueError("the text is not ASCII")
    digits = text if isinstance(text, str) else text._text
    if len(digits) % 2 or not all(it in "0123456789abcdefABCDEF" for it in digits):
        raise binascii.Error("the text is not hexadecimal")
    return bytes_fromhex(digits)


def base64_letters(last: str) -> str:
    return "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789" + last


def base64_group(data: str, letters: str) -> str:
    bits = sum(byte_at(data, at) * 256 ** (2 - at) for at in range(len(data)))
    return "".join([letters[bits // 64 ** (3 - at) % 64] if at <= len(data) else "=" for at in range(4)])


def in_base64(data: str, last: str) -> Bytes:
    letters = base64_letters(last)
    if known(data):
        return Bytes("".join([base64_group(data[at : at + 3], letters) for at in range(0, len(data), 3)]))
    text = some("base64", str, data, last)
    assume(lambda: len(text) == (len(data) + 2) // 3 * 4 and all(it in letters + "=" for it in text))
    assume(lambda: some("is base64", bool, text, last) and some("from base64", str, text, last) == data)
    return Bytes(text)


def from_base64(given: str | Bytes, last: str) -> Bytes:
    if isinstance(given, str) and not given.isascii():
        raise ValueError("the text is not ASCII")
    text, letters = given if isinstance(given, str) else given._text, base64_letters(last)
    if known(text) and all(it in letters + "=" for it in text):
        if "=" not in text and len(text) % 4:
            raise binascii.Error("the text is not padded to a multiple of four")
        if len(text) % 4 == 0 and pattern_fullmatch("[^=]*={0,2}", 0, text):
            values = [letters.index(it) for it in text.rstrip("=")]
            pairs = [(values[at - 1] * 64 + values[at], at % 4) for at in range(len(values)) if at % 4]
            return Bytes(text_of([bits // 4 ** (3 - place) % 256 for bits, place in pairs]))
    if not some("is base64", bool, text, last):
        raise binascii.Error("the text is not in Base64")
    data = some("from base64", str, text, last)
    assume(lambda: 4 * len(data) <= 3 * len(text))
    return Bytes(data)


def base64_b64encode(s: Strict[Bytes]) -> Bytes:
    return in_base64(s._text, "+/")


def base64_urlsafe_b64encode(s: Strict[Bytes]) -> Bytes:
    return in_base64(s._text, "-_")


def base64_b64decode(s: Strict[str | Bytes]) -> Bytes:
    return from_base64(s, "+/")


def base64_urlsafe_b64decode(s: Strict[str | Bytes]) -> Bytes:
    return from_base64(s, "-_")


def struct_fields(layout: str) -> list[tuple[int, bool]]:
    """The size of each integer in a format with a stated order of bytes, and whether it is signed."""
    if not known(layout) or not pattern_fullmatch("[<>!](?:(?:[1-9][0-9]?)?[bBhHiIlLqQ])+|[bB]+", 0, layout):
        unmodelled("this format of `struct`")
    letters = "".join([it[2] * int(it[1] or "1") for it in pattern_matches("([0-9]*)([a-zA-Z])", 0, layout)])
    return [({"b": 1, "h": 2, "i": 4, "l": 4, "q": 8}[it.lower()], it.islower()) for it in letters]


def struct_calcsize(layout: str, /) -> int:
    return sum([size for size, _ in struct_fields(layout)])


def struct_pack(layout: str, /, *values: Any) -> Bytes:
    fields = struct_fields(layout)
    if len(values) != len(fields):
        raise struct.error("the format takes another number of values")
    return Bytes("".join([packed(values[at], *fields[at], layout[0]) for at in range(len(fields))]))


def packed(value: Any, size: int, is_signed: bool, order: str) -> str:
    least = -(256**size) // 2 if is_signed else 0
    if not isinstance(value, int) or not least <= value < least + 256**size:
        raise struct.error("a value does not fit its field")
    return method_int_to_bytes(value + 0, size, "little" if order == "<" else "big", signed=is_signed)._text


def struct_unpack(layout: str, buffer: Strict[Bytes], /) -> tuple[int, ...]:
    if len(buffer) != struct_calcsize(layout):
        raise struct.error("the format takes another number of bytes")
    return struct_unpack_from(layout, buffer)


def struct_unpack_from(layout: str, /, buffer: Strict[Bytes], offset: int = 0) -> tuple[int, ...]:
    if not 0 <= offset < 2**62:
        unmodelled("this offset")
    if len(buffer) - offset < struct_calcsize(layout):
        raise struct.error("the format takes more bytes")
    values: tuple[int, ...] = ()
    for size, is_signed in struct_fields(layout):
        places = [offset + (at if layout[0] == "<" else size - 1 - at) for at in range(size)]
        value = sum([byte_at(buffer._text, places[at]) * 256**at for at in range(size)])
        values += (value - 256**size if is_signed and value >= 256**size // 2 else value,)
        offset += size
    return values


@dataclass
class Uuid:
    _value: int

    @property
    def hex(self) -> str:
        if known(self):
            return f"{self._value:032x}"
        digits = some("UUID.hex", str, self)
        assume(lambda: len(digits) == 32 and all(it in "0123456789abcdef" for it in digits))
        return digits

    def __str__(self) -> str:
        digits = self.hex
        return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"

    def __int__(self) -> int:
        return self._value

    def _order(self, other: Uuid) -> int:
        return self._value - other._value


def uuid_uuid4() -> Uuid:
    return Uuid(some_between("a random UUID", 0, 2**128 - 1))


def uuid_UUID(hex: str) -> Uuid:
    if known(hex):
        digits = hex.replace("urn:", "").replace("uuid:", "").strip("{}").replace("-", "")
        if len(digits) != 32:
            raise ValueError("the text is not a UUID")
        return Uuid(int(digits, 16))
    if len(hex) < 32 or not some("is a UUID", bool, hex):
        raise ValueError("the text is not a UUID")
    return Uuid(some_between("UUID", 0, 2**128 - 1, hex))
