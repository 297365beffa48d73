"""Reaching a Dask cluster that can run this svmbench, for a sweep or for `svmbench tune`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from svmbench._util.redaction import redact
from svmbench.errors import InputError, UnavailableError
from svmbench.runner.fingerprint import own_code

if TYPE_CHECKING:
    from distributed import Client

_CONNECT_S = 10


def require_dask() -> None:
    if not find_spec("distributed"):
        raise UnavailableError("--scheduler needs Dask. Run: pip install 'svmbench[dask]'")


@contextmanager
def checked_client(
    address: str, notice: Callable[[str], None], if_lost: str = ""
) -> Iterator["Client"]:
    """A client with at least one worker. ``if_lost`` ends the message for a lost connection."""
    require_dask()
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {_failure(address, error)}. "
            "`dask scheduler` starts one."
        ) from None
    try:
        if not client.nthreads():
            notice("Waiting for a Dask worker to join.")
            client.wait_for_workers(1)
        for worker, found in client.run(find_spec, "svmbench").items():
            if not found:
                raise InputError(f"The Dask worker {worker} lacks svmbench. Install it there.")
        # Another version may not have the function, and its error then stands for its code.
        ours = own_code()
        for worker, code in client.run(own_code, on_error="return").items():
            check_same_code(worker, code, ours)
        yield client
    except OSError as error:
        message = f"Lost the Dask cluster at {_failure(address, error)}. {if_lost}"
        raise InputError(message.rstrip()) from None
    finally:
        client.close()


def check_same_code(worker: str, its_code: object, client_code: str) -> None:
    if its_code != client_code:
        raise InputError(
            f"The Dask worker {worker} has another version of svmbench. "
            "Install the same one everywhere."
        )


def _failure(address: str, error: Exception) -> str:
    """Without the secrets in the address."""
    url = address if "://" in address else f"tcp://{address}"
    return redact(f"{url}: {error}", url)
