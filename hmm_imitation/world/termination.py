"""Converts termination signals to exceptions, so that temporary files are removed."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from traceback import walk_stack
from types import FrameType

_SIGNAL_EXIT_CODE_OFFSET = 128
_RESEND_PERIOD_S = 0.05
_DEFAULT_HANDLERS: dict[int, Callable[[int, FrameType | None], object] | signal.Handlers] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
    signal.SIGHUP: signal.SIG_DFL,
}


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Within the block, raise `SystemExit` at SIGTERM or SIGHUP, with the shell's exit code.

    SIGINT raises `KeyboardInterrupt` as usual. Python discards an exception that is raised in a
    finalizer or a C library's callback, so the first signal is resent until the block has ended.

    A signal that is ignored or already has a handler is not changed. Outside the main thread,
    where Python cannot set handlers, this has no effect.
    """
    handler = _TerminationHandler()
    with ExitStack() as stack:
        stack.callback(handler.raise_pending_exception)
        if threading.current_thread() is threading.main_thread():
            for signal_number, default_handler in _DEFAULT_HANDLERS.items():
                if signal.getsignal(signal_number) == default_handler:
                    signal.signal(signal_number, handler)
                    stack.callback(handler.restore_default, signal_number)
        stack.callback(handler.stop_resending)
        yield


class _TerminationHandler:
    """Raises the exception of the first signal, and again whenever it has been discarded."""

    def __init__(self) -> None:
        self._exception: BaseException | None = None
        self._resender: threading.Thread | None = None
        self._stop_event = threading.Event()

    def __call__(self, signal_number: int, frame: FrameType | None) -> None:
        if self._exception is None:
            self._exception = (
                KeyboardInterrupt()
                if signal_number == signal.SIGINT
                else SystemExit(_SIGNAL_EXIT_CODE_OFFSET + signal_number)
            )
            thread = threading.Thread(target=self._resend_signal, args=[signal_number], daemon=True)
            thread.start()
            self._resender = thread
        if not self._stop_event.is_set() and not _is_in_llvm_call(frame):
            self.raise_pending_exception()

    def raise_pending_exception(self) -> None:
        """Raise the exception of a received signal, unless cleanup for it is running."""
        if self._exception and not _is_being_handled(self._exception):
            raise self._exception

    def restore_default(self, signal_number: int) -> None:
        """Restore the default handler of `signal_number`, unless the block has set another."""
        if signal.getsignal(signal_number) is self:
            signal.signal(signal_number, _DEFAULT_HANDLERS[signal_number])

    def stop_resending(self) -> None:
        """End the resending thread. From now on a signal is only recorded."""
        self._stop_event.set()
        if self._resender:
            self._resender.join()

    def _resend_signal(self, signal_number: int) -> None:
        while not self._stop_event.wait(_RESEND_PERIOD_S):
            signal.pthread_kill(threading.main_thread().ident or 0, signal_number)


def _is_being_handled(exception: BaseException) -> bool:
    """Return whether an `except`, `finally` or `__exit__` is running because of `exception`."""
    current = sys.exception()
    while current is not None and current is not exception:
        current = current.__context__
    return current is exception


def _is_in_llvm_call(frame: FrameType | None) -> bool:
    """Return whether numba is calling LLVM, whose aborted callbacks would lose compiled code."""
    return any(
        caller.f_globals.get("__name__", "").startswith("llvmlite.binding")
        for caller, _ in walk_stack(frame)
    )
