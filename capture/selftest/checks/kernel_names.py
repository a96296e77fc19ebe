"""Two profilers can spell one kernel differently, since each demangles with its own C++ library."""

import re

SHORTEST_CUT_NAME = 250
LONGEST_SHOWN_NAME = 100
# A mangled name has codes for these words, and does not spell them.
UNSPELLED_WORDS = {"std", "allocator", "const", "decltype", "lambda", "operator"}


def is_mangled_form(mangled: str, readable: str) -> bool:
    """Both leave a very long name mangled, but not from the same length."""
    if not mangled.startswith("_Z") or readable.startswith("_Z"):
        return False
    qualified = re.findall(r"(?<=::)[A-Za-z_]\w*|[A-Za-z_]\w*(?=[<(]|::)", readable)
    own = [word for word in qualified if word not in UNSPELLED_WORDS]
    return bool(own) and all(f"{len(word)}{word}" in mangled for word in own)


def is_same_kernel(ours: str, twins: str) -> bool:
    return (
        re.findall(r"\w+", ours) == re.findall(r"\w+", twins)
        or (len(twins) >= SHORTEST_CUT_NAME and ours.startswith(twins.removesuffix("...")))
        or is_mangled_form(ours, twins)
        or is_mangled_form(twins, ours)
    )


def shortened(name: str) -> str:
    name = re.sub(r"^void |at::native::|\(anonymous namespace\)::", "", name)
    return name if len(name) <= LONGEST_SHOWN_NAME else name[:LONGEST_SHOWN_NAME] + "..."
