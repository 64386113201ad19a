"""One kernel runs every notebook, because starting Python costs more than most notebooks do."""

import shutil

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient

from dagkit import files

# The kernel's own channels do not pass through Python's sockets, so only a notebook can trip this.
OFFLINE = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError("the workshop must run offline")
sys.addaudithook(refuse)
"""


@pytest.fixture(scope="session")
def execute(tmp_path_factory):
    """Runs a notebook in a learner's folder, with no names left over from the one before."""
    folder = shutil.copytree(files.shipped("notebooks"), tmp_path_factory.mktemp("learner") / "workshop")
    kernel = AsyncKernelManager(kernel_name="python3")
    run_sync(kernel.start_kernel)(cwd=str(folder), extra_arguments=["--HistoryManager.enabled=False"])

    def run(cells):
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("%reset -f"), *cells])
        client = NotebookClient(notebook, km=kernel, timeout=300)
        try:
            return client.execute().cells[1:]
        finally:
            if client.kc:
                client.kc.stop_channels()

    try:
        run([nbformat.v4.new_code_cell(OFFLINE)])
        yield run
    finally:
        run_sync(kernel.shutdown_kernel)()
