"""Each letter has a bug of its own."""
import sys


def account(number):
    return ["cash", "bank"][number]


def share(number):
    return 100 // (number // 200)


def rate(number):
    return {0: 1}[number]


def fee(number):
    return (1, 2)[number]


def nest(number):
    return nest(number + 1) if number else 0


def wrapped(entry, number):
    try:
        entry(number)
    except LookupError as error:
        raise ValueError("bad entry") from error


def book(data):
    letter, number = data[:1], data[1] if len(data) > 1 else 0
    if letter in b"rf":
        wrapped(rate if letter == b"r" else fee, number)
    elif letter in b"asn":
        {b"a": account, b"s": share, b"n": nest}[letter](number)


if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:
        book(file.read())
