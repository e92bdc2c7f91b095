"""Who is told when a kernel is not in the cache. This loads no numerical library."""

from collections.abc import Callable

#: Each is called with the kernel's module, before that is compiled.
listeners: list[Callable[[str], None]] = []
