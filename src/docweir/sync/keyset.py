"""A set of ledger keys that stays small for millions of them."""


class KeySet:
    """Keys come in runs, so each is kept as one bit of a shared integer."""

    __slots__ = ("_pages",)

    def __init__(self) -> None:
        self._pages: dict[int, int] = {}

    def add(self, key: int) -> None:
        page = key >> 8
        self._pages[page] = self._pages.get(page, 0) | 1 << (key & 255)

    def add_all(self, keys: range) -> None:
        for page in range(keys.start >> 8, (keys.stop + 255) >> 8):
            low, high = max(keys.start - (page << 8), 0), min(keys.stop - (page << 8), 256)
            self._pages[page] = self._pages.get(page, 0) | (1 << high) - (1 << low)

    def __contains__(self, key: int) -> bool:
        return bool(self._pages.get(key >> 8, 0) >> (key & 255) & 1)
