"""What a Python source names: modules, variables and folders.

Patterns read it, not `ast`: a job's Python may be older than the body's, and a scan reads every module of a project.
"""

from __future__ import annotations

import re
from functools import lru_cache

# Each is compiled when it is first used, since every job loads this file.
TEXTS = (
    r"""(?s)#[^\n]*|\\\r?\n|"{3}(?:[^"\\]++|\\.|"(?!""))*+"{3}|'{3}(?:[^'\\]++|\\.|'(?!''))*+'{3}"""
    r"""|"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'"""
)
WORD = r"""["']([\w./-]{1,100})["']"""
IMPORT = r"(?m)(?:^|[;:])[ \t]*(?:from\b *([\w.]+?) *\b|from +(\.+) *)?import\b *(\([^)]*|[^\n;]*)"
IMPORT_CALL = r"""\b(?:import_module|__import__)\(\s*["'](\w+(?:\.\w+)*)["']"""
LOOK_UP = r"""(?i)(?:environ(?:\.\w+)?|getenv|\$ENV)\s*[\[({]\s*\\?["']?(\w+)\\?["']?\s*[\])},]"""
EXPANSION = r"\$\{?[#!]?([A-Za-z_]\w*)"
READS_VARIABLES = r"\b(?:environb?|getenvb?|expandvars)\b"


class Source:
    def __init__(self, text: str) -> None:
        texts = []

        def blank(found: re.Match[str]) -> str:
            if found[0][0] in "#\\":
                return " "
            texts.append(found[0])
            return found[0] if re.fullmatch(WORD, found[0]) else '""'

        # With no comment, and no text but single words, nothing looks like a statement that is none.
        self.code = re.sub(TEXTS, blank, text.removeprefix("\ufeff"))
        self.texts = "\n".join(texts)
        self.reads_variables = bool(re.search(READS_VARIABLES, self.code + self.texts))

    def imports(self, package: str) -> list[str]:
        """The absolute names of the imported modules. What follows `from ... import` counts too, as it may be one."""
        names = re.findall(IMPORT_CALL, self.code)
        for origin, dots, listed in re.findall(IMPORT, self.code):
            members = re.findall(r"(?:^|[,(])\s*([\w.]+|\*)", listed)
            if not (origin := origin or dots):
                names += members
                continue
            module = origin.lstrip(".")
            if level := len(origin) - len(module):
                above = package.rsplit(".", level - 1)
                if not package or len(above) < level:
                    continue
                module = f"{above[0]}.{module}".rstrip(".")
            names += [module, *(f"{module}.{member}" for member in members)]
        return names

    def variables(self) -> set[str]:
        """A name may reach `os.environ` through a loop or a helper, so any text that is a word in capitals is one."""
        names = {word for word in re.findall(WORD, self.texts) if word.isupper()}
        names.update(re.findall(LOOK_UP, self.code), re.findall(LOOK_UP, self.texts))
        return names.union(re.findall(EXPANSION, self.texts) if "expandvars" in self.code else ())

    def added_folders(self) -> list[str]:
        """If it extends `sys.path`, the words that may say by what. Each could start at any folder above the file."""
        lines = re.findall(r"(?:sys\.path\b|addsitedir)[^\n]*", self.code)
        joined = ["/".join(re.findall(WORD, line)) for line in lines]
        return list(dict.fromkeys([*joined, *re.findall(WORD, self.texts), ""])) if lines else []


@lru_cache(maxsize=1024)
def source_of(content: bytes) -> Source:
    return Source(content.decode(errors="replace"))
