"""Graphviz in a process of its own, which draws each request on standard input until that is closed."""

import pickle
import sys

import pygraphviz

while sys.stdin.buffer.peek():
    dot, program, ending = pickle.load(sys.stdin.buffer)
    pickle.dump(pygraphviz.AGraph(string=dot).draw(prog=program, format=ending), sys.stdout.buffer)
    sys.stdout.flush()
