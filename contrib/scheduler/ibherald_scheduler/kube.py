"""Tells Kubernetes what ibherald knows of each node: as a condition, Events, labels and taints.

The servers and their secrets come from the environment, as for the ibherald command.
"""
import argparse
import os
import re
import sys

from . import policy
from .kube_controller import Controller
from .service import Failure, Waker, serve

DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
LABEL_KEY = re.compile(rf"(?:(?=.{{1,253}}/){DNS_LABEL}(?:\.{DNS_LABEL})*/)?"
                       r"[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?", re.A)


def label_key(text: str) -> str:
    if text and not LABEL_KEY.fullmatch(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a label's key, such as example.org/leaf")
    return text


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kubeconfig", metavar="FILE", default=os.environ.get("KUBECONFIG"),
                        help="(default: $KUBECONFIG, or else the pod's service account)")
    for tier in "leaf", "spine", "core":
        parser.add_argument(f"--{tier}-label", type=label_key, metavar="KEY",
                            default=f"ibherald/{tier}",
                            help="or '' for none (default: %(default)s)")
    parser.add_argument("--taint", choices=["NoSchedule", "PreferNoSchedule", "NoExecute"],
                        help="taint bad nodes, with this effect")
    policy.add_options(parser, "taints")
    args = parser.parse_args()
    keys = [key for key in (args.leaf_label, args.spine_label, args.core_label) if key]
    if len(set(keys)) < len(keys):
        parser.error("each label needs a key of its own")
    return args


def main() -> None:
    args, waker = parse(), Waker()
    try:
        serve(waker, Controller(args, waker).look)
    except (Failure, OSError) as error:
        sys.exit(f"ibherald-kubernetes: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
