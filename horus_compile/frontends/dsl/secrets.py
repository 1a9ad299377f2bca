"""Finding the values of secrets, so that no diagnostic shows one."""

from __future__ import annotations

import re
from collections.abc import Iterable

from horus_compile.diagnostics import Source
from horus_compile.frontends.dsl.syntax import Declaration, Pair, Setting, Statement, Token

SECRETS_STATEMENT = re.compile(r'\bsecrets?\b(?:"""[\s\S]*?"""|,\s*+|\{[^{}]*+|.)*+')


def mask_secrets(source: Source, statements: Iterable[Statement]) -> None:
    """Masks the values of secrets wherever they stand, even under a misspelled `secrets`."""
    for statement in statements:
        if isinstance(statement, Setting) and statement.name.lower().startswith("sec"):
            inner = [value for one in statement.block or () if isinstance(one, Setting) for value in one.values]
            for value in (*statement.values, *inner):
                token = value.value if isinstance(value, Pair) else value
                if isinstance(token, Token) and (token is not value or token.type == "STRING"):
                    source.secrets += [line.strip() for line in token.strip('"').splitlines() if line.strip()]
        elif isinstance(statement, Setting | Declaration) and statement.block:
            mask_secrets(source, statement.block)


def mask_likely_secrets(source: Source) -> None:
    """Masks what looks like a secret in a text that does not parse."""
    for statement in SECRETS_STATEMENT.findall(source.text):
        values = re.findall(r'"([^"\n]+)|[=:][ \t]*([^\s"]+)', statement)
        source.secrets += [value for found in values for value in found if value.strip(", =")]
