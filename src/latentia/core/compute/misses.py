"""Who is told when a kernel is not in the cache. This loads no numerical library."""

from collections.abc import Callable

#: Each is called with the kernel's full name. It may wait for another process to compile that.
listeners: list[Callable[[str], None]] = []
