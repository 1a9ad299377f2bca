def double(size: int) -> int:
    return 2 * size
