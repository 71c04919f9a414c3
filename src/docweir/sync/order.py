"""The order of a stream's changes, as a state machine without I/O."""

from collections import deque


class Order:
    """One change to a record is in flight at a time. Later ones wait for it, and for no other."""

    def __init__(self) -> None:
        self._behind: dict[str, deque[int] | None] = {}
        self.ready: deque[int] = deque()
        """The changes that may go now. The caller takes them out."""
        self.waiting = 0

    def admit(self, record: str, sequence: int) -> None:
        """Call this for the changes in the order in which they were read."""
        if record not in self._behind:
            self._behind[record] = None
            self.ready.append(sequence)
        else:
            queue = self._behind[record] = self._behind[record] or deque()
            queue.append(sequence)
            self.waiting += 1

    def release(self, record: str) -> None:
        """The record's change has ended, in whatever way."""
        if queue := self._behind[record]:
            self.ready.append(queue.popleft())
            self.waiting -= 1
        else:
            del self._behind[record]

    def __len__(self) -> int:
        """How many changes have been admitted and have not ended."""
        return len(self._behind) + self.waiting
