"""Graphviz in a process of its own, which draws each request on standard input until that is closed."""

import pickle
import sys
from typing import Any

import pygraphviz

if __name__ == "__main__":
    requests: Any = sys.stdin.buffer
    while requests.peek():
        dot, program, ending = pickle.load(requests)
        pickle.dump(pygraphviz.AGraph(string=dot).draw(prog=program, format=ending), sys.stdout.buffer)
        sys.stdout.flush()
