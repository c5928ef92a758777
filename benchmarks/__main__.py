"""Run workloads, each in a process of its own."""

import argparse

from benchmarks import measuring
from benchmarks.contests import CONTESTS

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*")
parser.add_argument("--alone", action="store_true", help="time slopewise without its peers")
parser.add_argument("--first-call", action="store_true", help=argparse.SUPPRESS)
arguments = parser.parse_args()
for name in arguments.names:
    print(name, measuring.hold(name, CONTESTS[name](), not arguments.alone))
