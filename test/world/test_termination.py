"""A termination signal ends the block, wherever Python happens to run its handler."""

import ctypes
import signal
import threading
from contextlib import suppress

import numba
import pytest

from hmm_imitation.world.termination import exit_on_termination

DEFAULT_HANDLERS = {signal.SIGTERM: signal.SIG_DFL, signal.SIGINT: signal.default_int_handler}
TIMEOUT_S = 60


@pytest.fixture(autouse=True)
def default_handlers():
    previous_handlers = {n: signal.signal(n, handler) for n, handler in DEFAULT_HANDLERS.items()}
    yield
    assert {n: signal.signal(n, h) for n, h in previous_handlers.items()} == DEFAULT_HANDLERS


def raise_in_callback(signal_number):
    ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(signal_number))()


def raise_in_finalizer(signal_number):
    type("Finalized", (), {"__del__": lambda _: signal.raise_signal(signal_number)})()


def raise_and_discard(signal_number):
    with suppress(BaseException):
        signal.raise_signal(signal_number)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("send_signal", [raise_in_callback, raise_in_finalizer, raise_and_discard])
@pytest.mark.parametrize(
    ("signal_number", "expected"),
    [(signal.SIGTERM, SystemExit), (signal.SIGINT, KeyboardInterrupt)],
)
def test_a_discarded_exception_is_raised_again(send_signal, signal_number, expected):
    with pytest.raises(expected) as caught, exit_on_termination():
        send_signal(signal_number)
        threading.Event().wait(TIMEOUT_S)
        raise TimeoutError
    assert not isinstance(caught.value.__context__, TimeoutError)


def test_a_discarded_exception_is_raised_at_the_end_of_the_block():
    with pytest.raises(SystemExit, match="143"), exit_on_termination():
        raise_and_discard(signal.SIGTERM)


def test_a_repeated_signal_does_not_interrupt_cleanup():
    is_cleaned_up = False
    with pytest.raises(SystemExit, match="143"), exit_on_termination():
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            try:
                raise FileNotFoundError
            except FileNotFoundError:
                signal.raise_signal(signal.SIGTERM)
            is_cleaned_up = True
    assert is_cleaned_up


def test_a_signal_during_compilation_exits_without_aborting_a_callback_of_llvm(monkeypatch):
    callback_states = []

    def handle_compiled_object(*_):
        callback_states.append("started")
        signal.raise_signal(signal.SIGTERM)
        callback_states[-1] = "finished"

    kernel = numba.njit(lambda: 1)
    engine = kernel.targetctx.codegen()._engine._ee
    monkeypatch.setattr(engine, "_object_cache_notify", handle_compiled_object)
    with pytest.raises(SystemExit, match="143"), exit_on_termination():
        kernel()
    assert set(callback_states) == {"finished"}
