"""Giving freed memory back to the system."""

import ctypes
import platform


def trim() -> None:
    """For after large copies were dropped. glibc keeps what each thread has freed, for that thread alone."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
