"""For each path on standard input, print the byte offset of a random closing bracket in its code, or a dash."""

import random
import sys

from pygments.lexers import get_lexer_by_name
from pygments.token import Keyword, Operator, Punctuation

language = sys.argv[1]
lexer = get_lexer_by_name(language)
# To a shell, ] is an argument of the command [, and no syntax.
closers = ")}" if language == "shell" else ")]}"
for path in sys.stdin.read().splitlines():
    with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
        text = file.read(100_000)  # Pygments is slow
    offsets, start = [], 0
    for _, kind, value in lexer.get_tokens_unprocessed(text.replace("\r", " ")):
        if kind in Punctuation or kind in Operator or kind in Keyword:
            offsets += [start + i for i, character in enumerate(value) if character in closers]
        start += len(value)
    if offsets:
        print(len(text[:random.Random(len(text)).choice(offsets)].encode("utf-8", "surrogateescape")))
    else:
        print("-")
